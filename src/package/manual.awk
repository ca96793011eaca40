# Turns a program's --help into its man page. Usage: PROGRAM --help | awk -v version=V -f manual.awk
{
  gsub(/\\/, "\\e")
  gsub(/-/, "\\-")
}
NR == 1 {
  printf ".TH %s 1 \"\" \"snowflake %s\"\n.SH NAME\n%s \\-", toupper($1), version, $1
  $1 = ""
  sub(/\.$/, "")
  print
  next
}
/^$/ { is_new = 1; next }
/^[A-Z][A-Za-z ]*:$/ {
  section = $0 == "Usage:" ? "SYNOPSIS" : toupper(substr($0, 1, length - 1))
  print ".SH " section
  is_new = 0
  next
}
# An option or a form of the command, and after two spaces what it does.
/^ +(\\-|snowflake)/ && !/^          / {
  sub(/^ +/, "")
  gap = index($0 "  ", "  ")
  print ".TP\n\\fB" substr($0, 1, gap - 1) "\\fR"
  $0 = substr($0, gap)
  is_new = 0
}
is_new {
  print section == "NOTES" || /:$/ ? ".PP" : ".SH " (section = "NOTES")
  is_new = 0
}
NF {
  sub(/^ +/, "")
  print "\\&" $0
}
