/* Reads JSON in three steps. A scan finds where each value stands, checks the tokens that cJSON is
 * lax about, and copies the text with every number turned into 0. cJSON parses the copy, which
 * gives the structure and the strings. Its tree is then walked in step with the scan, and numbers
 * are taken from the text itself. */
#include "einsum/support/json.h"

#include <cJSON.h>
#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "einsum/support/utf8.h"

/* In one outermost value, keys included. Each takes about 150 bytes while it is read. */
enum { MOST_VALUES = 1 << 25 };

/* Of a value or a key. A container's range covers its opening bracket. */
typedef struct TokenRange {
    uint32_t begin, end;
} TokenRange;

typedef struct Reader {
    Arena *arena;
    const Source *source;
    Diag *diag;
    size_t start, at;
    Text copy;
    Text ranges; /* An array of TokenRange, in file order. */
    size_t next_range;
} Reader;

static bool fail(const Reader *reader, size_t at, const char *message)
{
    Span span = {reader->source, (uint32_t)at, (uint32_t)at};
    return diag_fail(reader->diag, span, "invalid JSON: %s", message);
}

static bool is_space(char c)
{
    return c == ' ' || c == '\n' || c == '\r' || c == '\t';
}

static size_t skip_space(const Source *source, size_t at)
{
    while (at < source->length && is_space(source->text[at]))
        at++;
    return at;
}

static bool scan_escape(Reader *reader)
{
    const char *escape = reader->source->text + reader->at;
    if (!escape[1] || !strchr("\"\\/bfnrtu", escape[1]))
        return fail(reader, reader->at, "unknown escape; write a backslash as \\\\");
    if (escape[1] == 'u') {
        for (int i = 2; i < 6; i++)
            if (!isxdigit((unsigned char)escape[i]))
                return fail(reader, reader->at, "\\u needs four hexadecimal digits");
        if (strncmp(escape + 2, "0000", 4) == 0)
            return fail(reader, reader->at, "a string may not hold \\u0000");
    }
    reader->at += 2;
    return true;
}

static bool scan_string(Reader *reader)
{
    const char *text = reader->source->text;
    size_t begin = reader->at++;
    for (unsigned char c; (c = (unsigned char)text[reader->at]) != '"';) {
        if (c == '\\') {
            if (!scan_escape(reader))
                return false;
        } else if (c >= 0x80) {
            const char *next = text + reader->at;
            if (utf8_next(&next) < 0)
                return fail(reader, reader->at, "this byte is not UTF-8; save the file as UTF-8");
            reader->at = (size_t)(next - text);
        } else if (c >= ' ') {
            reader->at++;
        } else if (c == '\0' || c == '\n' || c == '\r') {
            return fail(reader, begin, "this string is not closed on its line");
        } else {
            return fail(reader, reader->at, "a control character in a string must be escaped");
        }
    }
    reader->at++;
    return true;
}

static const char *skip_digits(const char *c)
{
    const char *first = c;
    while (*c >= '0' && *c <= '9')
        c++;
    return c == first ? NULL : c;
}

/* The end of the number at c, or NULL. */
static const char *skip_number(const char *c)
{
    if (*c == 'N')
        return strncmp(c, "NaN", 3) == 0 ? c + 3 : NULL;
    c += *c == '-';
    if (*c == 'I')
        return strncmp(c, "Infinity", 8) == 0 ? c + 8 : NULL;
    c = *c == '0' ? c + 1 : skip_digits(c);
    if (c && *c == '.')
        c = skip_digits(c + 1);
    if (c && (*c == 'e' || *c == 'E'))
        c = skip_digits(c + 1 + (c[1] == '+' || c[1] == '-'));
    return c;
}

static const char *skip_word(const char *c)
{
    static const char *const words[] = {"true", "false", "null"};
    for (int i = 0; i < COUNT_OF(words); i++)
        if (strncmp(c, words[i], strlen(words[i])) == 0)
            return c + strlen(words[i]);
    return NULL;
}

static const char *stray_message(const char *text)
{
    static const char *const known[][2] = {
        {"'", "strings take double quotes"},
        {"\xE2\x80\x9C", "strings take straight double quotes"},
        {"\xE2\x80\x9D", "strings take straight double quotes"},
        {"\xC2\xA0", "this is a no-break space; write a plain one"},
        {"True", "write true"},
        {"False", "write false"},
        {"None", "write null"},
        {"<<<<<<<", "a merge conflict is left in the file"},
        {"```", "a Markdown fence is no part of JSON; remove its line"},
    };
    for (int i = 0; i < COUNT_OF(known); i++)
        if (strncmp(text, known[i][0], strlen(known[i][0])) == 0)
            return known[i][1];
    char c = *text;
    if (c == '#' || c == '/')
        return "comments are not allowed";
    if (c == '-' || c == '+' || c == '.' || isdigit((unsigned char)c))
        return "malformed number";
    return "expected a value: a string in double quotes, a number, true, false, null, [ or {";
}

/* Brings the copy up to where the scan stands. */
static void copy_scanned(Reader *reader)
{
    size_t done = reader->start + reader->copy.length;
    text_append(&reader->copy, reader->source->text + done, reader->at - done);
}

static bool scan_literal(Reader *reader)
{
    const char *begin = reader->source->text + reader->at, *number = skip_number(begin);
    const char *end = number ? number : skip_word(begin);
    if (!end || isalnum((unsigned char)*end) || *end == '.' || *end == '_')
        return fail(reader, reader->at, stray_message(begin));
    size_t length = (size_t)(end - begin);
    reader->at += length;
    if (number) {
        copy_scanned(reader);
        char *copied = reader->copy.data + reader->copy.length - length;
        memset(copied, ' ', length);
        *copied = '0';
    }
    return true;
}

/* Scans to the end of one value. The grammar is left to cJSON. */
static bool scan(Reader *reader)
{
    int depth = 0;
    char previous = '\0';
    do {
        size_t begin = reader->at = skip_space(reader->source, reader->at);
        if (begin == reader->source->length)
            return fail(reader, reader->start,
                        depth ? "this bracket is never closed" : "the file ends before a value");
        char c = reader->source->text[begin];
        bool opens = c == '{' || c == '[', closes = c == '}' || c == ']';
        bool separates = c == ',' || c == ':';
        if (closes && previous == ',')
            return fail(reader, begin, "no comma may stand before a closing bracket");
        if (depth && !closes && !separates && c != '#' && c != '/' && !strchr("{[,:", previous))
            return fail(reader, begin, "expected ',', ':' or a closing bracket before this");
        if (opens || closes || separates)
            reader->at++;
        else if (!(c == '"' ? scan_string(reader) : scan_literal(reader)))
            return false;
        depth += opens - closes;
        if (depth >= CJSON_NESTING_LIMIT)
            return fail(reader, begin, "nested too deeply");
        if (reader->ranges.length / sizeof(TokenRange) > MOST_VALUES)
            return fail(reader, reader->start, "this holds more than 2^25 values");
        if (!closes && !separates) {
            TokenRange range = {(uint32_t)begin, (uint32_t)reader->at};
            text_append(&reader->ranges, (const char *)&range, sizeof range);
        }
        previous = c;
    } while (depth > 0);
    copy_scanned(reader);
    return true;
}

static Span next_span(Reader *reader)
{
    TokenRange range;
    INVARIANT(reader->next_range < reader->ranges.length);
    memcpy(&range, reader->ranges.data + reader->next_range, sizeof range);
    reader->next_range += sizeof range;
    return (Span){reader->source, range.begin, range.end};
}

/* Sets the value of json from a valid number, and returns the kind that it is written as. */
static JsonKind read_number(Json *json, const char *text, const char *end)
{
    char *digits_end;
    errno = 0;
    int64_t integer = strtoll(text, &digits_end, 10);
    JsonKind kind = digits_end != end ? JSON_REAL : errno ? JSON_BIG_INTEGER : JSON_INTEGER;
    double real = json->real = kind == JSON_INTEGER ? (double)integer : strtod(text, NULL);
    json->numeric = true;
    json->whole = kind == JSON_INTEGER || (real == floor(real) && fabs(real) < 0x1p53);
    json->integer = kind == JSON_INTEGER ? integer : json->whole ? (int64_t)real : 0;
    return kind;
}

static void read_quoted_number(Json *json)
{
    const char *text = json->string + strspn(json->string, " \t");
    char *end;
    if (!*text || !strchr("0123456789+-.iInN", *text) || strpbrk(text, "xX("))
        return;
    strtod(text, &end);
    if (end > text && !end[strspn(end, " \t")])
        read_number(json, text, end);
}

static int compare_members(const void *a, const void *b)
{
    const Json *x = *(Json *const *)a, *y = *(Json *const *)b;
    int order = strcmp(x->key, y->key);
    return order ? order : (x > y) - (x < y);
}

/* As in Python, the last value of a key takes the place of the first. */
static void merge_duplicates(Arena *arena, Json *object)
{
    Json **sorted = ARENA_ARRAY(arena, Json *, object->count);
    for (int i = 0; i < object->count; i++)
        sorted[i] = &object->items[i];
    qsort((void *)sorted, (size_t)object->count, sizeof(Json *), compare_members);
    for (int i = object->count - 1; i > 0; i--) {
        if (strcmp(sorted[i - 1]->key, sorted[i]->key) == 0) {
            *sorted[i - 1] = *sorted[i];
            sorted[i]->key = NULL;
        }
    }
    int kept = 0;
    for (int i = 0; i < object->count; i++)
        if (object->items[i].key)
            object->items[kept++] = object->items[i];
    object->count = kept;
}

static void convert(Reader *reader, Json *json, const cJSON *node)
{
    if (node->string) {
        next_span(reader);
        json->key = arena_strdup(reader->arena, node->string);
    }
    json->span = next_span(reader);
    if (cJSON_IsNumber(node)) {
        const char *text = reader->source->text;
        json->kind = read_number(json, text + json->span.begin, text + json->span.end);
    } else if (cJSON_IsString(node)) {
        json->kind = JSON_STRING;
        json->string = arena_strdup(reader->arena, node->valuestring);
        read_quoted_number(json);
    } else if (cJSON_IsBool(node)) {
        json->kind = JSON_BOOL;
        json->integer = cJSON_IsTrue(node);
        json->real = (double)json->integer;
    } else if (!cJSON_IsNull(node)) {
        json->kind = cJSON_IsArray(node) ? JSON_ARRAY : JSON_OBJECT;
        json->items = ARENA_ARRAY(reader->arena, Json, cJSON_GetArraySize(node));
        for (const cJSON *child = node->child; child; child = child->next)
            convert(reader, &json->items[json->count++], child);
        if (json->kind == JSON_OBJECT && json->count > 1)
            merge_duplicates(reader->arena, json);
    }
}

/* Why cJSON stopped at end, which is at or just past the fault. */
static const char *misplaced_message(const char *copy, const char *end)
{
    if (strncmp(end, "\\u", 2) == 0)
        return "this is half of a surrogate pair";
    if (end - copy >= 3 && strncmp(end - 3, "0,0", 3) == 0)
        return "a number takes a point for decimals, and no commas";
    return "unexpected text here";
}

/* Reads the value at *offset and moves past it. */
static const Json *read_value(Arena *arena, const Source *source, size_t *offset, Diag *diag)
{
    size_t start = skip_space(source, *offset);
    Reader reader = {.arena = arena, .source = source, .diag = diag, .start = start, .at = start};
    Json *json = NULL;
    if (scan(&reader)) {
        const char *copy = text_string(&reader.copy), *end = copy;
        cJSON *tree = cJSON_ParseWithLengthOpts(copy, reader.copy.length + 1, &end, true);
        if (tree) {
            json = ARENA_NEW(arena, Json);
            convert(&reader, json, tree);
        } else {
            size_t at = start + (size_t)(end - copy);
            fail(&reader, at < reader.at ? at : reader.at, misplaced_message(copy, end));
        }
        cJSON_Delete(tree);
    }
    text_free(&reader.copy);
    text_free(&reader.ranges);
    *offset = reader.at;
    return json;
}

const Json *json_parse(Arena *arena, const Source *source, Diag *diag)
{
    size_t offset = 0;
    const Json *json = read_value(arena, source, &offset, diag);
    offset = skip_space(source, offset);
    if (!json || offset == source->length)
        return json;
    fail(&(Reader){.source = source, .diag = diag}, offset, "text after the end of the value");
    return NULL;
}

const Json *json_read(Arena *arena, const char *path, Diag *diag)
{
    const Source *source = source_read(arena, path, diag);
    return source ? json_parse(arena, source, diag) : NULL;
}

/* Moves to the next record. Returns what is wrong on the way there, or NULL. */
static const char *find_record(JsonStream *stream)
{
    const char *text = stream->source->text;
    bool after_item = stream->in_array;
    for (;; stream->offset++) {
        stream->offset = skip_space(stream->source, stream->offset);
        const char *c = text + stream->offset;
        if (!stream->in_array && strncmp(c, "\xEF\xBB\xBF", 3) == 0) {
            stream->offset += 2; /* The byte-order mark of a file that was appended. */
        } else if (*c == (stream->in_array ? ']' : '[')) {
            stream->in_array = !stream->in_array;
            after_item = false;
        } else if (after_item && *c == ',') {
            stream->offset++;
            return NULL;
        } else {
            return after_item || (stream->in_array && !*c) ? "expected ',' or ']'" : NULL;
        }
    }
}

const Json *json_next(Arena *arena, JsonStream *stream, Diag *diag)
{
    if (stream->failed)
        return NULL;
    const char *wrong = find_record(stream);
    const Json *json = NULL;
    if (wrong)
        fail(&(Reader){.source = stream->source, .diag = diag}, stream->offset, wrong);
    else if (stream->offset == stream->source->length && !stream->in_array)
        return NULL;
    else
        json = read_value(arena, stream->source, &stream->offset, diag);
    stream->failed = !json;
    return json;
}

const Json *json_get(const Json *object, const char *key)
{
    if (!json_is(object, JSON_OBJECT))
        return NULL;
    JSON_EACH (member, object)
        if (member->key[0] == key[0] && strcmp(member->key, key) == 0)
            return member->kind == JSON_NULL ? NULL : member;
    return NULL;
}

const char *json_get_string(const Json *object, const char *key, const char *fallback)
{
    const Json *member = json_get(object, key);
    return json_is(member, JSON_STRING) ? member->string : fallback;
}

int64_t json_get_integer(const Json *object, const char *key, int64_t fallback)
{
    const Json *member = json_get(object, key);
    return member && member->whole ? member->integer : fallback;
}

double json_get_real(const Json *object, const char *key, double fallback)
{
    const Json *member = json_get(object, key);
    return member && member->numeric ? member->real : fallback;
}

bool json_get_bool(const Json *object, const char *key, bool fallback)
{
    const Json *member = json_get(object, key);
    return json_is(member, JSON_BOOL) ? member->integer != 0 : fallback;
}

bool json_is(const Json *json, JsonKind kind)
{
    if (!json)
        return false;
    if (kind == JSON_REAL)
        return json->kind >= JSON_INTEGER && json->kind <= JSON_REAL;
    return json->kind == kind;
}

bool json_expect(const Json *json, JsonKind kind, Diag *diag)
{
    static const char *const names[] = {
        [JSON_NULL] = "null",          [JSON_BOOL] = "true or false",
        [JSON_INTEGER] = "an integer", [JSON_BIG_INTEGER] = "a number beyond 64 bits",
        [JSON_REAL] = "a number",      [JSON_STRING] = "a string",
        [JSON_ARRAY] = "an array",     [JSON_OBJECT] = "an object",
    };
    if (json_is(json, kind) || (kind == JSON_REAL && json->numeric) ||
        (kind == JSON_INTEGER && json->whole))
        return true;
    Text found = {0};
    if (json->kind == JSON_STRING && (kind == JSON_REAL || kind == JSON_INTEGER))
        text_printf(&found, "\"%.40s\"", json->string);
    else
        text_puts(&found, json->kind == JSON_REAL ? "a real number" : names[json->kind]);
    if (json->key)
        diag_error(diag, json->span, "'%s' must be %s, not %s", json->key, names[kind], found.data);
    else
        diag_error(diag, json->span, "expected %s, not %s", names[kind], found.data);
    text_free(&found);
    return false;
}

const Json *json_optional(const Json *object, const char *key, JsonKind kind, Diag *diag)
{
    const Json *member = json_get(object, key);
    return member && json_expect(member, kind, diag) ? member : NULL;
}

const char *json_optional_text(const Json *object, const char *key, Diag *diag)
{
    const Json *text = json_optional(object, key, JSON_STRING, diag);
    return text && *text->string ? text->string : NULL;
}

bool json_has_at_most(const Json *member, int most, Diag *diag)
{
    if (member && member->count > most)
        return diag_fail(diag, member->span, "'%s' has more than %d members", member->key, most);
    return member != NULL;
}

static const char *key_close_to(const Json *object, const char *key)
{
    NearMiss miss = {.word = key};
    JSON_EACH (member, object)
        if (member->kind != JSON_NULL)
            near_miss_offer(&miss, member->key);
    return miss.best;
}

bool json_refuse_misspelling(const Json *object, const char *key, Diag *diag)
{
    const char *close =
        json_is(object, JSON_OBJECT) && !json_get(object, key) ? key_close_to(object, key) : NULL;
    if (close)
        diag_error(diag, json_get(object, close)->span, "is '%s' meant to be '%s'?", close, key);
    return close != NULL;
}

const Json *json_require(const Json *object, const char *key, JsonKind kind, Diag *diag)
{
    if (!object || !json_expect(object, JSON_OBJECT, diag))
        return NULL;
    if (json_get(object, key))
        return json_optional(object, key, kind, diag);
    diag_error(diag, object->span, "'%s' is missing", key);
    const char *close = key_close_to(object, key);
    if (close)
        diag_note(diag, NOWHERE, "is '%s' meant to be '%s'?", close, key);
    return NULL;
}

void json_to_mpz(mpz_ptr z, const Json *json)
{
    if (json->whole) {
        mpz_set_si(z, json->integer);
        return;
    }
    INVARIANT(json->kind == JSON_BIG_INTEGER);
    Text digits = {0};
    text_append(&digits, json->span.source->text + json->span.begin,
                json->span.end - json->span.begin);
    mpz_set_str(z, text_string(&digits), 10);
    text_free(&digits);
}
