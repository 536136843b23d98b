# Completion for fish. For a program of your own: complete -c PROGRAM -f -a '(__rlserve_complete)'

function __rlserve_complete
    set -l words (commandline -opc | string replace -r '^~/' $HOME/)
    set -l typed (commandline -ct)
    set -l lines ($words[1] __complete $words[2..] "$typed" 2>/dev/null)
    if test "$lines" = :paths
        __fish_complete_path (string replace -r -- '^--[^=]*=' '' "$typed")
    else
        string join \n -- $lines
    end
end

complete -c rlserve -f -a '(__rlserve_complete)'
