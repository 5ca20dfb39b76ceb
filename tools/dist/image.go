package main

import (
	"bytes"
	"encoding/pem"
	"io"
	"maps"
	"os"
	"slices"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"golang.org/x/crypto/x509roots/fallback/bundle"
)

// imageArchive returns an OCI archive with one index, which has an image for each architecture's binary.
func (r release) imageArchive(binaries files) ([]byte, error) {
	var index v1.ImageIndex = empty.Index
	for _, architecture := range slices.Sorted(maps.Keys(binaries)) {
		platform := v1.Platform{OS: "linux", Architecture: architecture}
		image, err := r.imageOf(platform, binaries[architecture])
		if err != nil {
			return nil, err
		}
		index = mutate.AppendManifests(index, mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: &platform}})
	}
	scratch, err := os.MkdirTemp("", "drover-image-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	store, err := layout.Write(scratch, empty.Index)
	if err != nil {
		return nil, err
	}
	if err := store.AppendIndex(index, layout.WithAnnotations(map[string]string{
		"org.opencontainers.image.ref.name": "v" + r.version, "io.containerd.image.name": r.image,
	})); err != nil {
		return nil, err
	}
	content := files{}
	if err := content.read(os.DirFS(scratch), ""); err != nil {
		return nil, err
	}
	return content.tar(0o644)
}

func (r release) imageOf(platform v1.Platform, binary []byte) (v1.Image, error) {
	archive, err := files{"drover": binary, "etc/": nil, "etc/ssl/": nil, "etc/ssl/cert.pem": certificates()}.tar(0o555)
	if err != nil {
		return nil, err
	}
	layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive)), nil },
		tarball.WithMediaType(types.OCILayer), tarball.WithCompressedCaching)
	if err != nil {
		return nil, err
	}
	image, err := mutate.ConfigFile(mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON), &v1.ConfigFile{
		OS: platform.OS, Architecture: platform.Architecture, RootFS: v1.RootFS{Type: "layers"},
		Config: v1.Config{
			Entrypoint: []string{"/drover"}, User: "65532:65532",
			Labels: map[string]string{"org.opencontainers.image.title": "drover", "org.opencontainers.image.version": "v" + r.version},
		},
	})
	if err != nil {
		return nil, err
	}
	return mutate.AppendLayers(image, layer)
}

// certificates are Mozilla's roots, as go.mod pins them. PEM cannot say that a root is trusted only
// up to a date, so those are left out.
func certificates() (roots []byte) {
	for root := range bundle.Roots() {
		if root.Constraint == nil {
			roots = append(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: root.Certificate})...)
		}
	}
	return roots
}
