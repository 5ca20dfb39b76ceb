package programs

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// ErrLocked means that another process holds a lock.
var ErrLocked = errors.New("another process holds the lock")

// TryLock locks a file, which it creates if need be. The lock lasts until it is closed or this process ends.
func TryLock(path string) (io.Closer, error) {
	file, err := os.OpenFile(filepath.Clean(path), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, err
	}
	if err := tryLock(file); err != nil {
		_ = file.Close() // Nothing was written.
		return nil, err
	}
	return file, nil
}

// Lock is TryLock that waits for its turn.
func Lock(ctx context.Context, path string) (lock io.Closer, err error) {
	interrupted := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(context.Context) (bool, error) {
		lock, err = TryLock(path)
		return !errors.Is(err, ErrLocked), nil
	})
	return lock, cmp.Or(interrupted, err)
}
