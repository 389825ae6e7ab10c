// Package planbox is the SDK for plugins: it exports the four roles, and reaches the host.
//
// A plugin names its functions in init, with [Skill], [Validator], [Policy] or [Helper].
package planbox

import (
	"encoding/binary"
	"encoding/json"
	"runtime"
	"strings"
	"unsafe"
)

// This file holds the component model's canonical ABI, as far as planbox's WIT uses it.

var (
	// received holds what the host has written, by its address, until it is read.
	received map[uint32][]byte
	// sent keeps alive what the host is to read. An instance serves one call.
	sent []unsafe.Pointer
	// The WASI adapter asks for two pages before Go's allocator has started.
	early     [2][1 << 13]uint64
	earlyUsed int
	// uncollected counts the bytes that were allocated while the collector could not start.
	uncollected uint32
)

const maxUncollected = 16 << 20

func init() { received = map[uint32][]byte{} }

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

//go:wasmimport wasi_snapshot_preview1 adapter_monotonic_clock_set_paused
func pauseClock(paused bool)

// allocate may call no import. So it keeps the collector from starting, and the allocator from
// reading the real clock.
func allocate(old, oldSize, align, size uint32) uint32 {
	if received == nil {
		earlyUsed++
		return address(unsafe.Pointer(&early[earlyUsed-1]))
	}
	if size == 0 {
		return align
	}
	pauseClock(true)
	procPin()
	block := make([]byte, (size+7)&^7)
	copy(block, take(old, min(oldSize, size)))
	at := address(unsafe.Pointer(&block[0]))
	received[at] = block
	uncollected += size
	procUnpin()
	pauseClock(false)
	return at
}

func address(pointer unsafe.Pointer) uint32 { return uint32(uintptr(pointer)) }

func take(at, size uint32) []byte {
	if size == 0 {
		return nil
	}
	block := received[at]
	delete(received, at)
	return block[:size]
}

func takeString(at, size uint32) string {
	block := take(at, size)
	return unsafe.String(unsafe.SliceData(block), len(block))
}

func takeList[T any](at, count, itemSize uint32, item func(*reader) T) []T {
	block, items := reader(take(at, count*itemSize)), make([]T, count)
	for index := range items {
		items[index] = item(&block)
	}
	return items
}

// A reader goes through a value's fields, each of which takes a multiple of four bytes.
type reader []byte

func (r *reader) u32() uint32 {
	value := binary.LittleEndian.Uint32(*r)
	*r = (*r)[4:]
	return value
}

func (r *reader) u64() uint64    { return uint64(r.u32()) | uint64(r.u32())<<32 }
func (r *reader) flag() bool     { return r.u32()&0xff != 0 }
func (r *reader) bytes() []byte  { return take(r.u32(), r.u32()) }
func (r *reader) text() string   { return takeString(r.u32(), r.u32()) }
func (r *reader) problem() error { return &Error{Code: r.text(), Message: r.text()} }
func (r *reader) nothing() any   { return nil }
func (r *reader) texts() []string {
	return takeList(r.u32(), r.u32(), 8, (*reader).text)
}

func (r *reader) optionalText() (string, bool) {
	if !r.flag() {
		return "", false
	}
	return r.text(), true
}

// area is where an import writes its result.
type area = unsafe.Pointer

func get(invoke func(area)) *reader {
	if uncollected > maxUncollected {
		uncollected = 0
		runtime.GC()
	}
	result := reader(make([]byte, 64))
	invoke(unsafe.Pointer(&result[0]))
	return &result
}

// try calls an import that gives a value or a problem.
func try[T any](read func(*reader) T, invoke func(area)) (value T, err error) {
	result := get(invoke)
	if result.flag() {
		return value, result.problem()
	}
	return read(result), nil
}

// tryWith is try for an import whose last argument is JSON.
func tryWith[T any](read func(*reader) T, argument any, invoke func(string, area)) (value T, err error) {
	text, err := encode(argument)
	if err != nil {
		return value, err
	}
	return try(read, func(out area) { invoke(text, out) })
}

// words is a value for the host to read.
type words []uint32

// valid makes text UTF-8, since the host ends a call that gives it any other.
func valid(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }

func lowerText(text string) words {
	text = valid(text)
	data := unsafe.Pointer(unsafe.StringData(text))
	sent = append(sent, data)
	return words{address(data), uint32(len(text))}
}

func lowerTexts(texts []string) (at, count uint32) {
	var items words
	for _, text := range texts {
		items = append(items, lowerText(text)...)
	}
	return items.address(), uint32(len(texts))
}

// variant gives the case with this index.
func variant(index uint32, fields ...words) words {
	value := words{index}
	for _, field := range fields {
		value = append(value, field...)
	}
	return value
}

// padded fills a variant up to the size of its largest case.
func (w words) padded(size int) words { return append(w, make(words, size-len(w))...) }

func (w words) address() uint32 {
	data := unsafe.Pointer(unsafe.SliceData(w.padded(max(len(w), 8))))
	sent = append(sent, data)
	return address(data)
}

func encode(value any) (string, error) {
	text, err := json.Marshal(value)
	return string(text), err
}

func decode[T any](text string, failure error) (value T, err error) {
	if failure != nil {
		return value, failure
	}
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return value, &Error{Code: "invalid", Message: err.Error()}
	}
	return value, nil
}
