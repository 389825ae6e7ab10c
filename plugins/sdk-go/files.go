package planbox

import (
	"strings"
	"unicode/utf8"
)

// An Entry is a file or folder. Its path is relative or absolute, as the one that found it was.
type Entry struct {
	Path  string
	IsDir bool
}

// Metadata says what is at a path. A folder's size is 0.
type Metadata struct {
	IsDir bool
	Size  uint64
}

// ReadFile gives a file's bytes. Paths are from the project root, or absolute.
func ReadFile(path string) ([]byte, error) {
	return try((*reader).bytes, func(out area) { filesRead(path, out) })
}

// ReadText gives a UTF-8 file's text, without a byte order mark.
func ReadText(path string) (string, error) {
	content, err := ReadFile(path)
	if !utf8.Valid(content) {
		return "", &Error{"invalid", path + " is not UTF-8 text; save it as UTF-8"}
	}
	return strings.TrimPrefix(string(content), "\uFEFF"), err
}

// WriteFile replaces a file whole, and makes the folders above it.
func WriteFile(path string, content []byte) error {
	_, err := try((*reader).nothing, func(out area) { filesWrite(path, string(content), out) })
	return err
}

// Remove removes a file or an empty folder.
func Remove(path string) error {
	_, err := try((*reader).nothing, func(out area) { filesRemove(path, out) })
	return err
}

// Stat gives nil if nothing is at path.
func Stat(path string) (*Metadata, error) {
	result := get(func(out area) { filesStat(path, out) })
	// The size aligns every field to eight bytes.
	flag := func() bool { return result.u64()&0xff != 0 }
	if flag() {
		return nil, result.problem()
	}
	if !flag() {
		return nil, nil
	}
	return &Metadata{flag(), result.u64()}, nil
}

// ListDir gives what a folder holds, sorted by path.
func ListDir(path string) ([]Entry, error) {
	return try(entries, func(out area) { filesListDir(path, out) })
}

// Glob gives what matches, sorted by path. `*` stays within one folder and `**` crosses them.
func Glob(pattern string) ([]Entry, error) {
	return try(entries, func(out area) { filesGlob(pattern, out) })
}

func entries(r *reader) []Entry {
	return takeList(r.u32(), r.u32(), 12, func(r *reader) Entry { return Entry{r.text(), r.flag()} })
}

// FindOptions narrow a [Find]. Gitignore is true unless set.
type FindOptions struct {
	Path      string   `json:"path,omitempty"`
	Exclude   []string `json:"exclude,omitempty"`
	Gitignore *bool    `json:"gitignore,omitempty"`
	MaxBytes  int      `json:"max_bytes,omitempty"`
}

// SearchOptions narrow a [Search].
type SearchOptions struct {
	FindOptions
	Glob         []string `json:"glob,omitempty"`
	IgnoreCase   bool     `json:"ignore_case"`
	Fixed        bool     `json:"fixed"`
	MaxMatches   int      `json:"max_matches,omitempty"`
	MaxLineBytes int      `json:"max_line_bytes,omitempty"`
}

// Matches is what a [Search] found.
type Matches struct {
	Lines   []Line
	Skipped []Skipped
}

// A Line matches. Number counts from 1, and Text has no line ending.
type Line struct {
	Path   string
	Number uint64
	Text   string
}

// Skipped is a file that is too large or cannot be read.
type Skipped struct {
	Path string
	Err  error
}

// Find gives the sorted files that match one of globs, without what .gitignore files name.
func Find(globs []string, options FindOptions) ([]string, error) {
	at, count := lowerTexts(globs)
	return tryWith((*reader).texts, options, func(options string, out area) { filesFind(at, count, options, out) })
}

// Search gives the lines of text files that match a regular expression.
func Search(pattern string, options SearchOptions) (Matches, error) {
	matches := func(r *reader) Matches {
		return Matches{
			takeList(r.u32(), r.u32(), 24, func(r *reader) Line { return Line{r.text(), r.u64(), r.text()} }),
			takeList(r.u32(), r.u32(), 24, func(r *reader) Skipped { return Skipped{r.text(), r.problem()} }),
		}
	}
	return tryWith(matches, options, func(options string, out area) { filesSearch(pattern, options, out) })
}

//go:wasmimport planbox:plugin/files@1.1.0 read
func filesRead(path string, out area)

//go:wasmimport planbox:plugin/files@1.1.0 write
func filesWrite(path, content string, out area)

//go:wasmimport planbox:plugin/files@1.1.0 remove
func filesRemove(path string, out area)

//go:wasmimport planbox:plugin/files@1.1.0 stat
func filesStat(path string, out area)

//go:wasmimport planbox:plugin/files@1.1.0 list-dir
func filesListDir(path string, out area)

//go:wasmimport planbox:plugin/files@1.1.0 glob
func filesGlob(pattern string, out area)

//go:wasmimport planbox:plugin/files@1.1.0 find
func filesFind(globs, count uint32, options string, out area)

//go:wasmimport planbox:plugin/files@1.1.0 search
func filesSearch(pattern, options string, out area)
