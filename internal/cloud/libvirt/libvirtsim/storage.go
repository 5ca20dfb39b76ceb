package libvirtsim

import (
	"encoding/xml"
	"fmt"
	"html"
	"maps"
	"path"
	"slices"
	"strings"

	"drover.dev/drover/internal/cloud/simcore"
)

const (
	poolName = "default"
	poolPath = "/var/lib/libvirt/images"
	// imageSize is that of Ubuntu's cloud images.
	imageSize = 3584 << 20
)

// Volume is a file in the storage pool.
type Volume struct {
	Name     string `xml:"name"`
	Capacity uint64 `xml:"capacity"`
	Backing  string `xml:"backingStore>path"`
	Data     []byte `xml:"-"`
}

func (w writer) pool() writer { return w.text(poolName).uuid(idOf("pool")) }

func (w writer) volume(name string) writer {
	return w.text(poolName).text(name).text(path.Join(poolPath, name))
}

func (*Host) lookUpPool(c *call) (writer, error) {
	if name := c.text(); name != poolName {
		return nil, failure(codeNoPool, "Storage pool not found: no storage pool with matching name '%s'", name)
	}
	return writer{}.pool(), nil
}

func (*Host) listPools(*call) (writer, error) { return writer{}.word(1).pool().word(1), nil }

func (*Host) describePool(*call) (writer, error) {
	return writer{}.text("<pool type='dir'><name>" + poolName + "</name><target><path>" + poolPath + "</path></target></pool>"), nil
}

func (h *Host) listVolumes(*call) (writer, error) {
	hidden := h.settle()
	names := slices.DeleteFunc(slices.Sorted(maps.Keys(h.Volumes)), func(name string) bool { return hidden[name] })
	reply := writer{}.count(len(names))
	for _, name := range names {
		reply = reply.volume(name)
	}
	return reply.count(len(names)), nil
}

func (h *Host) volume(name string) (*Volume, error) {
	if volume := h.Volumes[name]; volume != nil {
		return volume, nil
	} else if name != simcore.MissingImage && !strings.HasPrefix(name, "drover-") {
		return &Volume{Name: name, Capacity: imageSize}, nil
	}
	return nil, failure(codeNoVolume, "Storage volume not found: no storage vol with matching name '%s'", name)
}

func onVolume(run func(*Host, *Volume, *call) (writer, error)) func(*Host, *call) (writer, error) {
	return func(h *Host, c *call) (writer, error) {
		_, name, _ := c.text(), c.text(), c.text()
		volume, err := h.volume(name)
		if err != nil {
			return nil, err
		}
		return run(h, volume, c)
	}
}

func (h *Host) lookUpVolume(c *call) (writer, error) {
	_, _, name := c.text(), c.uuid(), c.text()
	_, err := h.volume(name)
	return writer{}.volume(name), err
}

func (h *Host) createVolume(c *call) (writer, error) {
	_, _, definition := c.text(), c.uuid(), c.text()
	volume := &Volume{}
	if err := xml.Unmarshal([]byte(definition), volume); err != nil {
		return nil, failure(codeXML, "XML error: %v", err)
	} else if h.Volumes[volume.Name] != nil {
		return nil, failure(codeVolumeExists, "storage volume '%s' exists already", volume.Name)
	}
	h.Volumes[volume.Name] = volume
	return writer{}.volume(volume.Name), nil
}

// deleteVolume does not ask whether a domain uses the volume, and nor does libvirt.
func (h *Host) deleteVolume(volume *Volume, _ *call) (writer, error) {
	delete(h.Volumes, volume.Name)
	return nil, nil
}

func (*Host) describeVolume(volume *Volume, _ *call) (writer, error) {
	return writer{}.text(fmt.Sprintf("<volume type='file'><capacity unit='bytes'>%d</capacity><target><path>%s</path><format type='qcow2'/></target></volume>",
		volume.Capacity, html.EscapeString(path.Join(poolPath, volume.Name)))), nil
}

// content is what was uploaded to a volume, or what a domain has logged to it.
func (h *Host) content(volume *Volume) []byte {
	for _, domain := range h.Domains {
		if server, found := h.server(domain); found && path.Base(domain.Log.File) == volume.Name {
			return []byte(server.Console)
		}
	}
	return volume.Data
}

func (h *Host) measureVolume(volume *Volume, _ *call) (writer, error) {
	size := uint64(len(h.content(volume)))
	return writer{}.word(0).hyper(max(volume.Capacity, size)).hyper(size), nil
}

func (*Host) upload(volume *Volume, c *call) (writer, error) {
	c.upload = func(_ *Host, data []byte) error {
		volume.Data = data
		return nil
	}
	return nil, nil
}

func (h *Host) download(volume *Volume, c *call) (writer, error) {
	content, offset, length := h.content(volume), c.hyper(), c.hyper()
	size := uint64(len(content))
	c.download = append([]byte{}, content[min(offset, size):min(offset+length, size)]...)
	return nil, nil
}
