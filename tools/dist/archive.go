package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
)

// files are contents by name.
type files map[string][]byte

// read adds all that is in a folder under a prefix, and follows links.
func (f files) read(folder fs.FS, prefix string) error {
	entries, err := fs.ReadDir(folder, ".")
	for _, entry := range entries {
		name := entry.Name()
		if info, _ := fs.Stat(folder, name); info != nil && info.IsDir() {
			var inner fs.FS
			if inner, err = fs.Sub(folder, name); err == nil {
				err = f.read(inner, path.Join(prefix, name))
			}
		} else {
			f[path.Join(prefix, name)], err = fs.ReadFile(folder, name)
		}
		if err != nil {
			break
		}
	}
	return err
}

// tar has no times and no owners, so that a release can be built again bit for bit. A name that ends in / is a folder.
func (f files) tar(mode int64) ([]byte, error) {
	var archive bytes.Buffer
	writer := tar.NewWriter(&archive)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if err := writer.WriteHeader(&tar.Header{Name: name, Mode: mode, Size: int64(len(f[name]))}); err != nil {
			return nil, err
		}
		if _, err := writer.Write(f[name]); err != nil {
			return nil, err
		}
	}
	err := writer.Close()
	return archive.Bytes(), err
}

// chart packs the Helm chart with the release's version and image.
func (r release) chart(folder string) ([]byte, error) {
	content := files{}
	if err := content.read(os.DirFS(folder), "drover"); err != nil {
		return nil, err
	}
	for _, setting := range []struct{ file, key, value string }{
		{"drover/Chart.yaml", "version", r.version}, {"drover/Chart.yaml", "appVersion", "v" + r.version}, {"drover/values.yaml", "image", r.image},
	} {
		line := regexp.MustCompile(`(?m)^` + setting.key + `: .*$`)
		content[setting.file] = line.ReplaceAllLiteral(content[setting.file], fmt.Appendf(nil, "%s: %q", setting.key, setting.value))
	}
	archive, err := content.tar(0o644)
	if err != nil {
		return nil, err
	}
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, err = writer.Write(archive)
	err = errors.Join(err, writer.Close())
	return packed.Bytes(), err
}
