status=0
expect() {
    found=$(sh src/slug.sh "$1")
    [ "$found" = "$2" ] || { echo "the slug of '$1' is '$found', not '$2'"; status=1; }
}

expect 'two words' two-words
expect Capital capital
exit $status
