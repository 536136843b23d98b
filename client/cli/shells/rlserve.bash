# Completion for bash. For a program of your own: complete -F _rlserve PROGRAM

_rlserve() {
  # Bash cuts words at = and :, so the line is split again. $2 is what a match replaces.
  local line=${COMP_LINE:0:COMP_POINT} words match
  # shellcheck disable=SC2162 # A backslash does escape a space.
  read -a words <<<"$line."
  words[-1]=${words[-1]%.}
  words=("${words[@]//[\"\']/}")
  words=("${words[@]/#\~\//$HOME/}")
  local kept=${words[-1]%"$2"}
  COMPREPLY=()
  while IFS=$'\t' read -r match _; do
    case $match in
      :paths) compopt -o default ;;
      *=) compopt -o nospace ;&
      *) COMPREPLY+=("${match#"$kept"}") ;;
    esac
  done < <("${words[0]}" __complete "${words[@]:1}" 2>/dev/null)
}

complete -F _rlserve rlserve
