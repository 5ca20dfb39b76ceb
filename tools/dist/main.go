// Command dist builds a release into dist/: static binaries, the chart, an OCI image and their checksums.
// Run it in the repository's root.
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/google/go-containerregistry/pkg/name"
	"k8s.io/apimachinery/pkg/util/version"
)

const folder = "dist"

type release struct {
	// version is a semantic one, without a leading v.
	version string
	// image is the full name that the binaries and the chart install by default.
	image string
}

func main() {
	number := flag.String("version", "", "version of the release, such as v1.2.3")
	repository := flag.String("image", "", "name of the image, without a tag")
	platforms := flag.String("platforms", "", "OS/ARCH pairs, apart by spaces; the image holds those of linux")
	flag.Parse()
	log.SetFlags(0)
	r, err := newRelease(*number, *repository)
	if err == nil {
		err = r.build(context.Background(), strings.Fields(*platforms))
	}
	if err != nil {
		log.Fatal("dist: ", err)
	}
}

func newRelease(number, repository string) (release, error) {
	if _, err := version.ParseSemantic(number); err != nil {
		return release{}, fmt.Errorf("VERSION: %q is not a version such as v1.2.3", number)
	}
	r := release{version: strings.TrimPrefix(number, "v")}
	r.image = repository + ":v" + r.version
	if _, err := name.NewTag(r.image); err != nil {
		return r, fmt.Errorf("IMAGE and VERSION: %q is not an image's name; give IMAGE without a tag: %w", r.image, err)
	}
	return r, nil
}

func (r release) build(ctx context.Context, platforms []string) error {
	if err := errors.Join(os.RemoveAll(folder), os.Mkdir(folder, 0o750)); err != nil {
		return err
	}
	artifacts, linux := files{}, files{}
	for _, platform := range platforms {
		system, architecture, _ := strings.Cut(platform, "/")
		file := fmt.Sprintf("drover-%s-%s", system, architecture)
		if system == "windows" {
			file += ".exe"
		}
		log.Println("Building", file)
		binary, err := r.compile(ctx, system, architecture, filepath.Join(folder, file))
		if err != nil {
			return fmt.Errorf("building for %s: %w", platform, err)
		}
		if artifacts[file] = binary; system == "linux" {
			linux[architecture] = binary
		}
	}
	chart, err := r.chart("deploy/chart")
	if err != nil {
		return fmt.Errorf("packing the chart: %w", err)
	}
	packed := files{"drover-" + r.version + ".tgz": chart}
	if len(linux) > 0 {
		if packed["drover-image.tar"], err = r.imageArchive(linux); err != nil {
			return fmt.Errorf("packing the image: %w", err)
		}
	}
	maps.Copy(artifacts, packed)
	packed["SHA256SUMS"] = checksums(artifacts)
	for file, content := range packed {
		err = errors.Join(err, os.WriteFile(filepath.Join(folder, file), content, 0o644)) //nolint:gosec // A release is public.
	}
	return err
}

func (r release) compile(ctx context.Context, system, architecture, path string) ([]byte, error) {
	linker := fmt.Sprintf("-s -w -X drover.dev/drover/internal/cli.version=v%s -X drover.dev/drover/deploy.DefaultImage=%s", r.version, r.image)
	command := exec.CommandContext(ctx, "go", "build", "-trimpath", "-ldflags", linker, "-o", path, "./cmd/drover") //nolint:gosec // newRelease checked the values.
	command.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture)
	command.Stderr = os.Stderr
	if err := command.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(filepath.Clean(path))
}

// checksums is in the format of sha256sum.
func checksums(artifacts files) (sums []byte) {
	for _, file := range slices.Sorted(maps.Keys(artifacts)) {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(artifacts[file]), file)
	}
	return sums
}
