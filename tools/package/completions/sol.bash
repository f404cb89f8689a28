# shellcheck shell=bash
# Completion for solarc and solrun in bash. Flags and commands come from the program's own --help.
_sol_complete() {
  local word=$2 previous=$3 help commands choices=
  help=$("$1" --help 2>/dev/null) || return
  commands=$(sed -n '/^Commands/,/^$/s/^  \([a-z][a-z-]*\) .*/\1/p' <<<"$help")
  if [ "$COMP_CWORD" -gt 1 ] && [ -n "$commands" ] && grep -qxF -- "${COMP_WORDS[1]}" <<<"$commands"; then
    help=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null)
  fi
  case $previous:$word in
    *:-*) choices=$(sed -n 's/^  \(-., \)\{0,1\}\(--[a-z0-9-]*\).*/\2/p' <<<"$help") ;;
    --device:*) choices='cpu cuda' ;;
    --precision:*) choices='default tf32 strict' ;;
    --hw:*) choices=$("${1%sol*}solarc" --list-hw 2>/dev/null | awk '$1 ~ /^[a-z].*[0-9-]/ { print $1 }') ;;
    *) if [ "$COMP_CWORD" = 1 ]; then
      choices=$commands
      compopt -o plusdirs 2>/dev/null
    fi ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _sol_complete solarc solrun
