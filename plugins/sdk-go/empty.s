// Its presence lets functions have no body, so that editors and `go test` work on any platform.
