package planbox

// RunOptions are all optional.
type RunOptions struct {
	Dir            string            `json:"cwd,omitempty"`
	Stdin          string            `json:"stdin,omitempty"`
	Env            map[string]string `json:"env,omitempty"`
	TimeoutSeconds float64           `json:"timeout_s,omitempty"`
}

// Finished says how a program ended. ExitCode is -1 when a signal ended it.
type Finished struct {
	ExitCode       int
	Stdout, Stderr []byte
	Truncated      bool
}

// Run runs a program to its end, with no shell. An exit code other than 0 is not an error.
func Run(argv []string, options RunOptions) (Finished, error) {
	at, count := lowerTexts(argv)
	return tryWith(finished, options, func(options string, out area) { processRun(at, count, options, out) })
}

// RunAt is [Run] in a throw-away copy of the project at commit, which is an id or HEAD.
func RunAt(commit string, argv []string, options RunOptions) (Finished, error) {
	at, count := lowerTexts(argv)
	return tryWith(finished, options, func(options string, out area) { copiesRun(commit, at, count, options, out) })
}

func finished(r *reader) Finished {
	hasCode, code := r.flag(), int32(r.u32())
	if !hasCode {
		code = -1
	}
	return Finished{int(code), r.bytes(), r.bytes(), r.flag()}
}

//go:wasmimport planbox:plugin/process@1.1.0 run
func processRun(argv, count uint32, options string, out area)

//go:wasmimport planbox:plugin/copies@1.1.0 run
func copiesRun(commit string, argv, count uint32, options string, out area)
