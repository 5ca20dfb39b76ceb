package libvirt

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"

	"github.com/diskfs/go-diskfs/backend"
	"github.com/diskfs/go-diskfs/filesystem/fat12"
)

// isIgnition reports whether user data is for Ignition, which reads no NoCloud seed.
func isIgnition(userData []byte) bool {
	var config struct {
		Ignition json.RawMessage `json:"ignition"`
	}
	return json.Unmarshal(userData, &config) == nil && config.Ignition != nil
}

// noCloudSeed returns the disk that cloud-init's NoCloud source looks for.
func noCloudSeed(instanceID, hostname string, userData []byte) ([]byte, error) {
	metaData, err := json.Marshal(map[string]string{"instance-id": instanceID, "local-hostname": hostname})
	if err != nil {
		return nil, err
	}
	// This leaves one or two blocks for the file system's own tables.
	const block = 64 << 10
	disk := &memoryDisk{data: make([]byte, (len(userData)/block+2)*block)}
	disk.Reader = bytes.NewReader(disk.data)
	fat, err := fat12.Create(disk, disk.Size(), 0, 0, "CIDATA", true)
	if err != nil {
		return nil, err
	}
	for name, content := range map[string][]byte{"meta-data": metaData, "user-data": userData} {
		file, err := fat.OpenFile(name, os.O_CREATE|os.O_RDWR)
		if err != nil {
			return nil, err
		}
		if len(content) > 0 {
			_, err = file.Write(content)
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return nil, err
		}
	}
	return disk.data, nil
}

// memoryDisk is a disk for go-diskfs. The controller has no writable file system, and a seed holds secrets.
type memoryDisk struct {
	*bytes.Reader
	data []byte
}

func (m *memoryDisk) WriteAt(p []byte, offset int64) (int, error) {
	if offset < 0 || offset+int64(len(p)) > m.Size() {
		return 0, io.ErrShortWrite
	}
	return copy(m.data[offset:], p), nil
}

func (m *memoryDisk) Writable() (backend.WritableFile, error) { return m, nil }
func (*memoryDisk) Stat() (fs.FileInfo, error)                { return nil, backend.ErrNotSuitable }
func (*memoryDisk) Sys() (*os.File, error)                    { return nil, backend.ErrNotSuitable }
func (*memoryDisk) Path() string                              { return "" }
func (*memoryDisk) Close() error                              { return nil }
