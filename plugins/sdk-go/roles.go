package planbox

import (
	"encoding/json"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"
)

// An Error says why something could not be done. The host's calls give one, and so may a plugin.
type Error struct {
	// Code is "denied", "not-found", "invalid", "limit", "timeout", "failed" and so on.
	Code    string
	Message string
}

func (e *Error) Error() string { return e.Message }

// Blocked is a skill's or validator's error when another attempt would not help.
type Blocked string

func (b Blocked) Error() string { return string(b) }

// A BundleItem is one instance within a family-bundle.
type BundleItem[Inputs any] struct {
	TaskID   string `json:"task_id"`
	Attempt  int    `json:"attempt"`
	Inputs   Inputs `json:"inputs"`
	Feedback string `json:"feedback"`
}

// An Outcome is the output of one [BundleItem], unless Err is set.
type Outcome[Output any] struct {
	Output Output
	Err    error
}

// A Verdict comes from [Judge] or [PassAs]. The zero value is an error, never a pass.
type Verdict struct{ lower func() (words, error) }

// Judge rejects the output with one message for each fault, and passes it if there is none.
func Judge(faults ...string) Verdict {
	if len(faults) == 0 {
		return PassAs(nil, nil)
	}
	return Verdict{func() (words, error) {
		at, count := lowerTexts(faults)
		return words{1, at, count}, nil
	}}
}

// PassAs passes the output. Unless nil, text is stored in its place, and parsed is what refs read.
func PassAs(text *string, parsed any) Verdict {
	return Verdict{func() (words, error) {
		stored, value := variant(0).padded(3), variant(0)
		if text != nil {
			stored = variant(1, lowerText(*text))
		}
		encoded, err := encode(parsed)
		if parsed != nil {
			value = variant(1, lowerText(encoded))
		}
		return variant(0, stored, value), err
	}}
}

// A Failure is what went wrong in an attempt.
type Failure struct {
	// Kind is "validation", "validator-error", "blocked", "crash", "conflict" and so on.
	Kind string
	// Source is the plugin that failed, or that rejected the output.
	Source                      string
	Errors                      []string
	RetriesUsed, RetriesAllowed int
	Output                      *string
	Denials                     []Denial
}

// A Denial is a request that the host refused, and the grant that would allow it, if any.
type Denial struct{ Message, Grant string }

// A Decision is a [Retry], an [Accept], a [SkipDependents] or an [AbortPlan].
type Decision interface{ lower() (words, error) }

// Retry makes another attempt. With Fresh, an isolated task starts without its changes so far.
type Retry struct {
	Feedback, Tier string
	Delay          time.Duration
	Fresh          bool
}

// Accept waives the failed rule, with this concern in the report. Later rules still run.
type Accept string

// SkipDependents fails the task for this reason. Other branches go on.
type SkipDependents string

// AbortPlan fails the task for this reason, and starts nothing more.
type AbortPlan string

func (r Retry) lower() (words, error) {
	changes, err := encode(struct {
		Feedback string `json:"feedback,omitempty"`
		Tier     string `json:"tier,omitempty"`
		Delay    int64  `json:"delay_ms"`
		Fresh    bool   `json:"fresh"`
	}{r.Feedback, r.Tier, r.Delay.Milliseconds(), r.Fresh})
	return variant(0, lowerText(changes)), err
}
func (a Accept) lower() (words, error)         { return variant(1, lowerText(string(a))), nil }
func (s SkipDependents) lower() (words, error) { return variant(2, lowerText(string(s))), nil }
func (a AbortPlan) lower() (words, error)      { return variant(3, lowerText(string(a))), nil }

// The functions that the plugin has named, by their interfaces.
var exported struct {
	skill     func(inputs string) (words, error)
	bundle    func(key string, items []string) (words, error)
	validator func(output, config string) (words, error)
	baseline  func(config string) (words, error)
	policy    func(failure Failure, details, config string) (words, error)
	helper    func(value, argument string) (words, error)
}

var marks = map[string]bool{}

// mark takes a text that the linker keeps only if the caller is used. From those texts,
// `plugin build` knows which interfaces the plugin has.
//
//go:noinline
func mark(text string) {
	_, name, _ := strings.Cut(text, "=")
	marks[name] = true
}

// Skill exports run. A string result is the output as it is, and any other becomes JSON.
func Skill[Inputs, Output any](run func(Inputs) (Output, error)) {
	mark("planbox-export=skill")
	exported.skill = func(text string) (words, error) {
		inputs, err := decode[Inputs](text, nil)
		if err != nil {
			return nil, err
		}
		return outcome(run(inputs))
	}
}

// Bundle exports run for whole family-bundles. It gives one outcome for each item.
func Bundle[Inputs, Output any](run func(key string, items []BundleItem[Inputs]) []Outcome[Output]) {
	mark("planbox-export=bundle")
	exported.bundle = func(key string, texts []string) (words, error) {
		items, err := decode[[]BundleItem[Inputs]]("["+strings.Join(texts, ",")+"]", nil)
		if err != nil {
			return nil, err
		}
		var outcomes words
		for _, ended := range run(key, items) {
			outcomes = append(outcomes, result(outcome(ended.Output, ended.Err)).padded(resultWords)...)
		}
		return outcomes, nil
	}
}

// Validator exports check.
func Validator[Config any](check func(output string, config Config) (Verdict, error)) {
	mark("planbox-export=validator")
	exported.validator = func(output, text string) (words, error) {
		config, err := decode[Config](text, nil)
		if err != nil {
			return nil, err
		}
		verdict, err := check(output, config)
		var blocked Blocked
		switch {
		case errors.As(err, &blocked):
			return variant(2, lowerText(err.Error())), nil
		case err != nil:
			return nil, err
		case verdict.lower == nil:
			return nil, &Error{"invalid", "it returned an empty Verdict; return Judge or PassAs"}
		}
		return verdict.lower()
	}
}

// Baseline exports capture, whose result a validator gets as the field "baseline" of its config.
func Baseline[Config, State any](capture func(Config) (State, error)) {
	mark("planbox-export=baseline")
	exported.baseline = func(text string) (words, error) {
		config, err := decode[Config](text, nil)
		if err != nil {
			return nil, err
		}
		return lowerJSON(capture(config))
	}
}

// Policy exports decide.
func Policy[Config any](decide func(Failure, Config) (Decision, error)) {
	mark("planbox-export=policy")
	exported.policy = func(failure Failure, details, text string) (words, error) {
		config, err := decode[Config](text, json.Unmarshal([]byte(details), &failure))
		if err != nil {
			return nil, err
		}
		decision, err := decide(failure, config)
		if err != nil {
			return nil, err
		}
		if decision == nil {
			return nil, &Error{"invalid", "it returned no Decision"}
		}
		return decision.lower()
	}
}

// Helper exports apply, whose argument is nil if the ref gives none.
func Helper[Value, Argument, Result any](apply func(Value, *Argument) (Result, error)) {
	mark("planbox-export=helper")
	exported.helper = func(text, given string) (words, error) {
		value, err := decode[Value](text, nil)
		argument, err := decode[*Argument](given, err)
		if err != nil {
			return nil, err
		}
		return lowerJSON(apply(value, argument))
	}
}

func outcome(output any, err error) (words, error) {
	var blocked Blocked
	if errors.As(err, &blocked) {
		return variant(1, lowerText(err.Error())), nil
	}
	if text, isText := output.(string); isText {
		return variant(0, lowerText(text)), err
	}
	if output == nil && err == nil {
		return nil, &Error{"invalid", "it returned nil; return text or a JSON value"}
	}
	value, err := lowerJSON(output, err)
	return variant(0, value), err
}

func lowerJSON(value any, err error) (words, error) {
	if err != nil {
		return nil, err
	}
	text, err := encode(value)
	return lowerText(text), err
}

// resultWords is the size of an outcome or a problem, with its tag.
const resultWords = 5

func result(value words, err error) words {
	if err == nil {
		return variant(0, value)
	}
	problem := &Error{Code: "failed"}
	errors.As(err, &problem)
	return variant(1, lowerText(problem.Code), lowerText(err.Error()))
}

// serve runs an exported function, and turns its panic into an error with the stack in the log.
func serve(name string, call func() (words, error)) (value words, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			Log(string(debug.Stack()))
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	if !marks[name] {
		return nil, fmt.Errorf("it exports no %s; name its function in init, since main never runs", name)
	}
	return call()
}
