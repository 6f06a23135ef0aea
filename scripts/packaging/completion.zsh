#compdef covtrace
# Completion for covtrace. Commands, options and formats are read from the program's own --help.

local program=${~words[1]} line action
local -a help commands formats specs match mbegin mend

help=(${(f)"$(_call_program help $program --help)"})
for line in $help[(r)Commands*,-1]; do
	[[ $line =~ '^  ([a-z]+) +(.*)' ]] && commands+=("$match[1]:$match[2]")
done

if [[ $CURRENT -gt 2 && -n ${commands[(r)${(b)words[2]}:*]} ]]; then
	help=(${(f)"$(_call_program help $program $words[2] --help)"})
	shift words
	((CURRENT--))
	specs=('*:file:_files')
else
	((CURRENT == 2)) && _describe command commands
	specs=(-S '(-)1:program: _command_names -e' '*::argument:_normal')
fi

for line in $help[(r)Formats*,-1]; do
	[[ $line =~ '^  ([a-z0-9-]+) ' ]] && formats+=($match[1])
done

for line in $help; do
	[[ $line =~ '^  ((-.),|   ) (--[a-z-]+) ([^ ]*) +(.*)' ]] || continue
	local letter=$match[2] name=$match[3] value=$match[4] text="[${match[5]//\]/\\]}]"
	case $value in
	FORMAT) action="($formats)" ;;
	*\|*) action="(${(@M)${(@s:|:)value}:#[a-z]*})" ;;
	DIR) action=_directories ;;
	FILE | OUT | TO | PATH) action=_files ;;
	PID) action=_pids ;;
	*) action=' ' ;;
	esac
	specs+=("*$name${value:+=}$text${value:+:$value:$action}")
	[[ $letter ]] && specs+=("*$letter${value:++}$text${value:+:$value:$action}")
done

_arguments -s $specs
