package planbox

import "slices"

// The module has every export, and the component keeps those that its world names. Linters do not
// count go:wasmexport as a use.
var _ = []any{realloc, exportRun, exportRunBundle, exportCheck, exportCapture, exportDecide, exportApply}

//go:wasmexport cabi_realloc
func realloc(old, oldSize, align, size uint32) uint32 { return allocate(old, oldSize, align, size) }

//go:wasmexport planbox:plugin/skill@1.1.0#run
func exportRun(inputs, size uint32) uint32 {
	return result(serve("skill", func() (words, error) {
		return exported.skill(takeString(inputs, size))
	})).address()
}

//go:wasmexport planbox:plugin/bundle@1.1.0#run-bundle
func exportRunBundle(key, keySize, items, count uint32) uint32 {
	outcomes, err := serve("bundle", func() (words, error) {
		return exported.bundle(takeString(key, keySize), takeList(items, count, 8, (*reader).text))
	})
	if err != nil {
		outcomes = slices.Repeat(result(nil, err), int(count))
	}
	return words{outcomes.address(), uint32(len(outcomes) / resultWords)}.address()
}

//go:wasmexport planbox:plugin/validator@1.1.0#check
func exportCheck(output, outputSize, config, configSize uint32) uint32 {
	return result(serve("validator", func() (words, error) {
		return exported.validator(takeString(output, outputSize), takeString(config, configSize))
	})).address()
}

//go:wasmexport planbox:plugin/baseline@1.1.0#capture
func exportCapture(config, size uint32) uint32 {
	return result(serve("baseline", func() (words, error) {
		return exported.baseline(takeString(config, size))
	})).address()
}

//go:wasmexport planbox:plugin/policy@1.1.0#decide
func exportDecide(
	kind, kindSize, source, sourceSize, errors, count, used, allowed, details, detailsSize,
	config, configSize uint32,
) uint32 {
	failure := Failure{
		Kind:           takeString(kind, kindSize),
		Source:         takeString(source, sourceSize),
		Errors:         takeList(errors, count, 8, (*reader).text),
		RetriesUsed:    int(used),
		RetriesAllowed: int(allowed),
	}
	return result(serve("policy", func() (words, error) {
		return exported.policy(failure, takeString(details, detailsSize), takeString(config, configSize))
	})).address()
}

//go:wasmexport planbox:plugin/helper@1.1.0#apply
func exportApply(value, valueSize, hasArgument, argument, argumentSize uint32) uint32 {
	given := "null"
	if hasArgument != 0 {
		given = takeString(argument, argumentSize)
	}
	return result(serve("helper", func() (words, error) {
		return exported.helper(takeString(value, valueSize), given)
	})).address()
}
