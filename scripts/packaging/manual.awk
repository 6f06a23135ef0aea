# Turns the --help of one command into a subsection of a man page.

function roff(text) {
	gsub(/\\/, "\\e", text)
	gsub(/-/, "\\-", text)
	return "\\&" text
}

sub(/^usage: /, "") {
	print ".SS " roff($0)
	next
}

# An option is followed by one space if it takes a value, and by more if it does not.
match($0, /^  (-.,|   ) --[a-z-]+( [^ ]+)?/) {
	help = substr($0, RLENGTH + 1)
	option = substr($0, 1, RLENGTH)
	sub(/^ +/, "", help)
	sub(/^ +/, "", option)
	print ".TP\n.B " roff(option) "\n" roff(help)
	next
}

/^$/ {
	if (NR > 2)
		print ".PP"
	next
}

/^ / {
	print ".nf\n" roff($0) "\n.fi"
	next
}

{ print roff($0) }
