# Completion for solarc and solrun in fish. Flags and commands come from the program's own --help.
function __sol_choices
    set -l words (commandline -opc)
    set -l help ($words[1] --help 2>/dev/null)
    set -l commands (printf '%s\n' $help | sed -n '/^Commands/,/^$/s/^  \([a-z][a-z-]*\)  */\1\t/p')
    if set -q words[2]; and contains -- $words[2] (string replace -r '\t.*' '' -- $commands)
        set help ($words[1] $words[2] --help 2>/dev/null)
    end
    if string match -q -- '-*' (commandline -ct)
        string replace -rf '^  (?:-., )?(--[a-z0-9-]+)(?: \S+)? *' '$1\t' -- $help
    else if test "$words[-1]" = --device
        printf '%s\n' cpu cuda
    else if test "$words[-1]" = --precision
        printf '%s\n' default tf32 strict
    else if not set -q words[2]
        printf '%s\n' $commands
    end
end
complete -c (basename (status filename) .fish) -a '(__sol_choices)'
