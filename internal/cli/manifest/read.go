// Package manifest reads Kubernetes manifests as people save them, and keeps the line of every field.
// A value means here what it means to kubectl.
package manifest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"drover.dev/drover/internal/cloud/sanitize"
)

// The limits on input.
const (
	// MaxBytes limits all files of a Source together, and also the text that a file's aliases stand for.
	MaxBytes = 8 << 20
	// MaxMarks limits a file's lines, commas, opening brackets and list items together. That bounds
	// its values, and so the memory that they take, before any is parsed.
	MaxMarks = 500_000
	// MaxDepth limits nesting.
	MaxDepth = 64
	// MaxAliased limits the values that a file's aliases stand for.
	MaxAliased = 100_000
)

// Source says where manifests are, as kubectl's -f and -R do.
type Source struct {
	// Paths are files, folders, or "-" for Stdin. Of a folder, the .yaml, .yml and .json files count.
	Paths []string
	// Recursive also reads the folders within a folder.
	Recursive bool
	Stdin     io.Reader
}

// Read is Documents, with the problems as its error.
func (s Source) Read() ([]Document, error) {
	documents, problems, err := s.Documents()
	return documents, cmp.Or(err, problems.OrNil())
}

// Documents returns those of every kind that have no problem, in order, with Lists unfolded.
func (s Source) Documents() (documents []Document, problems Problems, _ error) {
	files, err := s.files()
	if err != nil {
		return nil, nil, err
	}
	room := MaxBytes
	for _, file := range files {
		name, data, err := s.content(file, room+1)
		if err != nil {
			return nil, nil, unreadable(name, err)
		}
		if room -= len(data); room < 0 {
			return nil, nil, fmt.Errorf("%s: the input is over the limit of %d MiB; pass fewer or smaller files", sanitize.Line(name), MaxBytes>>20)
		}
		parsed, found := Parse(name, data)
		documents, problems = append(documents, parsed...), append(problems, found...)
	}
	return documents, problems, nil
}

// Objects returns the objects of Drover's kinds, in order, and passes over all other kinds.
func (s Source) Objects() ([]Object, error) {
	documents, problems, err := s.Documents()
	if err != nil {
		return nil, err
	}
	objects, found := Decode(documents)
	if problems = append(problems, found...); len(problems) > 0 {
		return nil, problems.Sorted()
	}
	return objects, nil
}

// content reads at most limit bytes, so that an endless stream ends too.
func (s Source) content(path string, limit int) (name string, data []byte, err error) {
	if path == "-" {
		data, err = io.ReadAll(io.LimitReader(s.Stdin, int64(limit)))
		return "<stdin>", data, err
	}
	file, err := os.Open(filepath.Clean(path))
	if err != nil {
		return path, nil, err
	}
	defer file.Close()
	data, err = io.ReadAll(io.LimitReader(file, int64(limit)))
	return path, data, err
}

func (s Source) files() ([]string, error) {
	if len(s.Paths) == 0 {
		return nil, errors.New("no input; pass -f FILE, -f FOLDER, or -f - for standard input")
	}
	var files []string
	for _, path := range s.Paths {
		found := []string{path}
		if info, err := os.Stat(path); path != "-" && err == nil && info.IsDir() {
			if found, err = s.filesIn(path); err != nil {
				return nil, unreadable(path, err)
			}
			if len(found) == 0 {
				return nil, fmt.Errorf("%s: the folder has no .yaml, .yml or .json file; -R also reads the folders within it", sanitize.Line(path))
			}
		}
		files = append(files, found...)
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(files, func(file string) bool {
		file = filepath.Clean(file)
		repeated := seen[file]
		seen[file] = true
		return repeated
	}), nil
}

func (s Source) filesIn(folder string) ([]string, error) {
	var files []string
	err := fs.WalkDir(os.DirFS(folder), ".", func(path string, entry fs.DirEntry, err error) error {
		// Editors and archivers leave hidden files beside the real ones.
		hidden := err == nil && strings.HasPrefix(entry.Name(), ".")
		switch {
		case err != nil || path == ".":
			return err
		case entry.IsDir() && (hidden || !s.Recursive):
			return fs.SkipDir
		case !entry.IsDir() && !hidden && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))):
			files = append(files, filepath.Join(folder, path))
		}
		return nil
	})
	return files, err
}

func unreadable(name string, err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("cannot read %s: %w", sanitize.Line(name), err)
}

// plainText returns a file as UTF-8. Like kubectl, it takes UTF-16 that starts with a byte-order mark.
func plainText(data []byte) (string, *Problem) {
	text, _, err := transform.String(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), string(data))
	if err != nil {
		return "", &Problem{Line: lineAt(text, len(text)), Message: "this line is not UTF-8; save the file as UTF-8"}
	}
	return text, nil
}

func lineAt(text string, offset int) int {
	return 1 + strings.Count(text[:min(offset, len(text))], "\n")
}
