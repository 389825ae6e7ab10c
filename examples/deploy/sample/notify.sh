# Stands in for a message to a chat. It gets the target, a status, and a reason or empty text.
printf 'deployment to %s: %s%s\n' "$1" "$2" "${3:+ ($3)}" >>notifications.txt
