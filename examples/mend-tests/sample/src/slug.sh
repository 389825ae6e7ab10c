# Prints its argument as a part of a URL.
printf '%s\n' "$1" | tr ' ' _
