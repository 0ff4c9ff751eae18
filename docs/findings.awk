# SPDX-License-Identifier: GPL-2.0-or-later
# Turns the rows of findings.md into the table of "mpiguard explain" (with -v form=c), or puts them
# in place of the line @FINDINGS@ in the man page that is named second.

# Takes out Markdown's code marks and the targets of its links.
function plain(text) {
	gsub(/`/, "", text)
	gsub(/\]\([^)]*\)|\[/, "", text)
	return text
}

function c_string(text) {
	text = plain(text)
	gsub(/"/, "\\\"", text)
	return "\"" text "\""
}

function roff(text) {
	text = plain(text)
	gsub(/-/, "\\-", text)
	return "\\&" text
}

NR == FNR && /^\| `/ {
	sub(/ \|$/, "")
	split($0, cell, / \| /)
	count++
	name[count] = plain(substr(cell[1], 3))
	cause[count] = cell[2]
	fix[count] = cell[3]
}

NR != FNR && $0 != "@FINDINGS@"

NR != FNR && $0 == "@FINDINGS@" {
	for (i = 1; i <= count; i++)
		printf ".TP\n.B %s\n%s\n%s\n", roff(name[i]), roff(cause[i]), roff(fix[i])
}

END {
	if (form != "c")
		exit
	print "#include \"mpiguard/decision.h\""
	printf "_Static_assert(MG_FINDING_KINDS == %d, \"each finding needs a row in findings.md\");\n", count
	print "const struct mg_explanation mg_explanations[MG_FINDING_KINDS] = {"
	for (i = 1; i <= count; i++) {
		kind = toupper(name[i])
		gsub(/-/, "_", kind)
		printf "\t[MG_%s] = { %s, %s },\n", kind, c_string(cause[i]), c_string(fix[i])
	}
	print "};"
}
