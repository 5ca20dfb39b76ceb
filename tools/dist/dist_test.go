package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/x509"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func unpack(archive io.Reader) files {
	content := files{}
	for entries := tar.NewReader(archive); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return content
		}
		content[must(entry, err).Name] = must(io.ReadAll(entries))
	}
}

var sample = must(newRelease("v1.2.3", "example.com/team/drover"))

func TestImageHasEachBinaryAndTheRoots(t *testing.T) {
	binaries := files{"amd64": []byte("for amd64"), "arm64": []byte("for arm64")}
	archive, store := must(sample.imageArchive(binaries)), t.TempDir()
	if !bytes.Equal(archive, must(sample.imageArchive(binaries))) {
		t.Error("a second build differs")
	}
	for name, content := range unpack(bytes.NewReader(archive)) {
		path := filepath.Join(store, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, content, 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	outer := must(layout.ImageIndexFromPath(store))
	index := must(outer.ImageIndex(must(outer.IndexManifest()).Manifests[0].Digest))
	images := must(index.IndexManifest()).Manifests
	if len(images) != len(binaries) {
		t.Fatalf("the index has %d images", len(images))
	}
	for _, entry := range images {
		image := must(index.Image(entry.Digest))
		config, content := must(image.ConfigFile()), unpack(mutate.Extract(image))
		if config.Architecture != entry.Platform.Architecture || config.Config.User != "65532:65532" ||
			!bytes.Equal(content[strings.TrimPrefix(config.Config.Entrypoint[0], "/")], binaries[config.Architecture]) {
			t.Errorf("%s: the image is %+v", entry.Platform, config)
		}
		if !x509.NewCertPool().AppendCertsFromPEM(content["etc/ssl/cert.pem"]) {
			t.Errorf("%s: no CA certificates", entry.Platform)
		}
	}
}

func TestChartHasTheReleaseAndTheCRDs(t *testing.T) {
	content := unpack(must(gzip.NewReader(bytes.NewReader(must(sample.chart("../../deploy/chart"))))))
	for name, want := range map[string]string{
		"Chart.yaml": `version: "1.2.3"`, "values.yaml": `image: "example.com/team/drover:v1.2.3"`,
		"definitions/drover.dev_machines.yaml": "kind: CustomResourceDefinition",
	} {
		if !bytes.Contains(content["drover/"+name], []byte(want)) {
			t.Errorf("%s lacks %s", name, want)
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, settings := range [][2]string{{"latest", "drover"}, {"v1.2.3", "team/drover:old"}, {"v1.2.3", "two words"}} {
		if _, err := newRelease(settings[0], settings[1]); err == nil {
			t.Errorf("%v was accepted", settings)
		}
	}
}
