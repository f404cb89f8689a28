/* The names of the mechanisms, the user's choice among them, and which of them work here. */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "runtime/host/confine/steps.h"
#include "runtime/host/proc.h"

static const char *const names[] = {"landlock", "mounts",  "network", "processes",
                                    "user",     "seccomp", "limits"};

const char *confine_name(Mechanisms one)
{
    return names[__builtin_ctz(one)];
}

MechanismNames confine_names(Mechanisms mechanisms)
{
    MechanismNames out = {"none"};
    size_t length = 0;
    for (Mechanisms one = 1; one & CONFINE_ALL; one <<= 1)
        if (mechanisms & one)
            length += (size_t)snprintf(out.text + length, sizeof out.text - length, "%s%s",
                                       length ? "," : "", confine_name(one));
    return out;
}

/* A list that opens with a "-name" takes away from all. */
static bool parse_choice(Mechanisms *chosen)
{
    static const char separators[] = ", ";
    const char *text = getenv("SOL_CONFINE");
    text = text ? text + strspn(text, separators) : "";
    Mechanisms mechanisms = !*text || *text == '-' ? CONFINE_ALL : 0;
    for (size_t length; *text; text += length + strspn(text + length, separators)) {
        bool removes = *text == '-';
        length = strcspn(text, separators);
        char word[16];
        snprintf(word, sizeof word, "%.*s", (int)length - removes, text + removes);
        Mechanisms named = strcasecmp(word, "all") == 0 ? CONFINE_ALL : 0;
        for (int i = 0; i < COUNT_OF(names); i++)
            named |= (Mechanisms)(strcasecmp(word, names[i]) == 0) << i;
        if (!named && strcasecmp(word, "none") != 0)
            return false;
        mechanisms = removes ? mechanisms & ~named : mechanisms | named;
    }
    *chosen = mechanisms;
    return true;
}

Mechanisms confine_asked(void)
{
    Mechanisms chosen = CONFINE_ALL;
    parse_choice(&chosen);
    return chosen;
}

int64_t setting_memory_bytes(void)
{
    const char *text = getenv("SOL_CONFINE_MEMORY_MB");
    if (!text || !*text)
        return 0;
    char *end = NULL;
    long long mib = strtoll(text, &end, 10);
    return *end || mib <= 0 || mib > INT32_MAX ? -1 : mib << 20;
}

const char *confine_setting_error(void)
{
    Mechanisms chosen = 0;
    if (!parse_choice(&chosen))
        return "SOL_CONFINE must be 'all', 'none', or a list of landlock, mounts, network, "
               "processes, user, seccomp and limits, with '-' before those to leave out";
    for (const char *rest = getenv("SOL_CONFINE_READ"); rest && *rest; rest += strcspn(rest, ":"))
        if (*(rest += strspn(rest, ":")) && *rest != '/')
            return "SOL_CONFINE_READ must be a list of absolute paths, separated by ':'";
    if (setting_memory_bytes() < 0)
        return "SOL_CONFINE_MEMORY_MB must be a positive whole number";
    return NULL;
}

const char *confine_hint(const char *error)
{
    static const char *const signs[] = {
        "No such file", "not found",       "cannot find", "Permission denied",  "No module named",
        "cannot open",  "environment var", "environ[",    "CalledProcessError", "cannot execute"};
    for (int i = 0; confine_asked() && i < COUNT_OF(signs); i++)
        if (strstr(error, signs[i]))
            return "\na solution sees only the system, the toolkits and its own files: name other "
                   "folders in SOL_CONFINE_READ, and variables in SOL_CONFINE_ENV";
    return "";
}

Mechanisms confine_missing(Mechanisms mechanisms)
{
    return CONFINE_ALL & ~mechanisms & ~(geteuid() ? CONFINE_USER : 0);
}

static Mechanisms try_in_child(Mechanisms mechanisms)
{
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return 0;
    pid_t child = fork();
    if (child == 0) {
        Mechanisms got = confine_self(&(Confinement){.mechanisms = mechanisms});
        _exit(write(ends[1], &got, sizeof got) < 0);
    }
    close(ends[1]);
    Mechanisms got = 0;
    if (TEMP_FAILURE_RETRY(read(ends[0], &got, sizeof got)) != sizeof got)
        got = 0;
    close(ends[0]);
    if (child > 0)
        TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return got;
}

static Mechanisms probed;

/* A mechanism that fails half way may spoil others, so the rest is tried again without it. */
static void probe(void)
{
    probed = confine_asked();
    /* nobody must be able to read the files that we make. Asking umask would mean changing it. */
    if (geteuid() || proc_number(0, "status", "Umask:") & (S_IROTH | S_IXOTH))
        probed &= ~CONFINE_USER;
    for (Mechanisms tried = 0; probed && probed != tried;) {
        tried = probed;
        probed = try_in_child(tried);
    }
}

Mechanisms confine_probe(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, probe);
    return probed;
}
