# Stands in for a deployment to the target $1.
case $1 in
    staging | production) git rev-parse HEAD >"deployed-$1.txt" ;;
    *) echo "there is no target $1" >&2; exit 1 ;;
esac
