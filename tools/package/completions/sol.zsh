#compdef solarc solrun
# Completion in zsh. Flags and commands come from the program's own --help.
local program=${~words[1]} help
local -a verbs flags
help=$($program --help 2>/dev/null)
verbs=(${(f)"$(sed -n '/^Commands/,/^$/s/^  \([a-z][a-z-]*\)  */\1:/p' <<<$help)"})
if ((CURRENT > 2 && ${verbs[(I)${(b)words[2]}:*]})); then
  help=$($program $words[2] --help 2>/dev/null)
fi
case $words[CURRENT-1]:$PREFIX in
  *:-*)
    flags=(${(f)"$(sed -n 's/^  \(-., \)\{0,1\}\(--[a-z0-9-]*\)\( [^ ][^ ]*\)\{0,1\} */\2:/p' <<<$help)"})
    _describe flag flags ;;
  --device:*) compadd cpu cuda ;;
  --precision:*) compadd default tf32 strict ;;
  *)
    ((CURRENT == 2)) && _describe command verbs
    _files ;;
esac
