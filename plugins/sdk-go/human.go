package planbox

// Ask asks the user for one of choices, or without any for free text.
func Ask(question string, choices ...string) (string, error) {
	at, count := lowerTexts(choices)
	return try((*reader).text, func(out area) { humanAsk(valid(question), at, count, out) })
}

// Approve asks whether to go ahead with a plan. `--yes` answers this and nothing else.
func Approve(summary string) (bool, error) {
	return try((*reader).flag, func(out area) { humanApprove(valid(summary), out) })
}

//go:wasmimport planbox:plugin/human@1.1.0 ask
func humanAsk(question string, choices, count uint32, out area)

//go:wasmimport planbox:plugin/human@1.1.0 approve
func humanApprove(summary string, out area)
