# Turns the text of a --help into roff. With top set, it also opens the page's first sections.
function roff(text) {
  gsub(/\\/, "\\e", text)
  gsub(/-/, "\\-", text)
  return "\\&" text
}

NR == 1 { sub(/^usage: /, " "); in_usage = 1; print (top ? ".SH SYNOPSIS\n" : "") ".nf" }
in_usage && /^ / { sub(/^ +/, ""); print roff($0); next }
in_usage { in_usage = 0; print ".fi\n" (top ? ".SH DESCRIPTION" : ".PP"); fresh = 1 }

/^$/ { if (!fresh) print ".PP"; fresh = 1; next }
{ fresh = 0 }
/^[A-Z].*:$/ && top { sub(/:$/, ""); print ".SS " roff($0); next }
/^  [^ ]/ {
  item = substr($0, 3)
  gap = match(item, /  +/)
  print ".TP\n\\fB" roff(gap ? substr(item, 1, gap - 1) : item) "\\fR"
  if (gap) print roff(substr(item, gap + RLENGTH))
  next
}
{ sub(/^ +/, ""); print roff($0) }
