# shellcheck shell=bash disable=SC2154
# Completion of gpuwhy for bash. The lists are filled in from its help when it is installed.

# Sets what may follow the command $1, or fails if there is no such command.
_gpuwhy_facts() {
  case $1 in
    # COMMANDS
    *) return 1 ;;
  esac
}

_gpuwhy() {
  local rest plain flags valued paths name='' at=1 lead=''
  local word=${COMP_WORDS[COMP_CWORD]} previous=${COMP_WORDS[COMP_CWORD - 1]}
  _gpuwhy_facts ''
  while ((at < COMP_CWORD)) && _gpuwhy_facts "${name:+$name }${COMP_WORDS[at]}"; do
    name=${name:+$name }${COMP_WORDS[at++]}
  done
  COMPREPLY=()

  # Bash makes three words of --flag=value.
  if [[ $word == = ]]; then word=''; fi
  if [[ $previous == = ]]; then previous=${COMP_WORDS[COMP_CWORD - 2]}; fi

  if [[ $rest == program && " ${COMP_WORDS[*]:at:COMP_CWORD-at} " == *' -- '* ]]; then
    [[ $previous != -- || $word == */* ]] || mapfile -t COMPREPLY < <(compgen -c -- "$word")
    compopt -o default 2>/dev/null
    return 0
  elif [[ $paths == *" $previous "* ]]; then
    rest=files plain=''
  elif [[ $valued == *" $previous "* ]]; then
    rest='' plain=''
    case "$name $previous" in
      # CHOICES
    esac
    [[ $word != *,* ]] || lead=${word%,*},
  elif [[ $word == -* ]]; then
    rest='' plain=$flags
  fi
  mapfile -t COMPREPLY < <(compgen -P "$lead" -W "$plain" -- "${word#"$lead"}")
  [[ -z $rest ]] || compopt -o default 2>/dev/null
  return 0
}

complete -F _gpuwhy gpuwhy
