package libvirt

import (
	"encoding/xml"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"drover.dev/drover/internal/cloud"
	"drover.dev/drover/internal/lists"
)

// recordNamespace is on every domain for life, so it never changes.
const recordNamespace = "https://drover.dev/libvirt/v1"

// record is what Drover keeps in a domain's metadata.
type record struct {
	// ID has the domain's UUID, which tells the original from a copy that virt-clone made.
	ID          string    `xml:"id,attr"`
	Name        string    `xml:"name,attr"`
	Type        string    `xml:"type,attr"`
	StoragePool string    `xml:"storagePool,attr"`
	Created     time.Time `xml:"created,attr"`
	// Creating is true until the create has made its last step.
	Creating bool  `xml:"creating,attr,omitempty"`
	Tags     []tag `xml:"tag"`
}

type tag struct {
	Key   string `xml:"key,attr"`
	Value string `xml:"value,attr"`
}

func tagList(tags map[string]string) []tag {
	return lists.Map(slices.Sorted(maps.Keys(tags)), func(key string) tag { return tag{Key: key, Value: tags[key]} })
}

func (r *record) owner() cloud.Owner { return cloud.OwnerOf(r.tags()) }

func (r *record) tags() map[string]string {
	tags := map[string]string{}
	for _, t := range r.Tags {
		tags[t.Key] = t.Value
	}
	return tags
}

// element is any XML that Drover writes. All text passes through the encoder, so none can become markup.
type element struct {
	XMLName    xml.Name
	Attributes []xml.Attr `xml:",any,attr"`
	Text       string     `xml:",chardata"`
	Record     *record    `xml:"https://drover.dev/libvirt/v1 server"`
	Children   []element  `xml:",any"`
}

// node returns an element with attributes, given as names and values in turn.
func node(name string, attributes ...string) element {
	e := element{XMLName: xml.Name{Local: name}}
	for pair := range slices.Chunk(attributes, 2) {
		e.Attributes = append(e.Attributes, xml.Attr{Name: xml.Name{Local: pair[0]}, Value: pair[1]})
	}
	return e
}

func (e element) with(children ...element) element {
	e.Children = slices.Concat(e.Children, children)
	return e
}

func (e element) text(text string) element {
	e.Text = text
	return e
}

func marshal[T element | record](name string, value T) (string, error) {
	var out strings.Builder
	err := xml.NewEncoder(&out).EncodeElement(value, xml.StartElement{Name: xml.Name{Local: name}})
	return out.String(), err
}

// domainXML is what Drover reads of a domain.
type domainXML struct {
	XMLName   xml.Name `xml:"domain"`
	CPUs      int64    `xml:"vcpu"`
	MemoryKiB int64    `xml:"memory"`
	Metadata  struct {
		Record *record `xml:"https://drover.dev/libvirt/v1 server"`
	} `xml:"metadata"`
	Interfaces []struct {
		Type   string `xml:"type,attr"`
		Source struct {
			Network string `xml:"network,attr"`
		} `xml:"source"`
	} `xml:"devices>interface"`
}

// capabilitiesXML is what Drover reads of a host.
type capabilitiesXML struct {
	XMLName xml.Name `xml:"capabilities"`
	UUID    string   `xml:"host>uuid"`
	Arch    string   `xml:"host>cpu>arch"`
	Guests  []struct {
		Name    string `xml:"name,attr"`
		Domains []struct {
			Type string `xml:"type,attr"`
		} `xml:"domain"`
	} `xml:"guest>arch"`
}

// runs reports whether the host can run guests of its own architecture as that type of domain.
func (c capabilitiesXML) runs(kind string) bool {
	for _, guest := range c.Guests {
		for _, domain := range guest.Domains {
			if guest.Name == c.Arch && domain.Type == kind {
				return true
			}
		}
	}
	return false
}

type poolXML struct {
	XMLName xml.Name `xml:"pool"`
	Type    string   `xml:"type,attr"`
	Path    string   `xml:"target>path"`
}

func (p poolXML) file(volume string) string { return path.Join(p.Path, volume) }

type volumeXML struct {
	XMLName  xml.Name `xml:"volume"`
	Capacity int64    `xml:"capacity"`
	Path     string   `xml:"target>path"`
	Format   struct {
		Type string `xml:"type,attr"`
	} `xml:"target>format"`
}

// parse reads the reply to a request for XML.
func parse[T any](text string, err error) (T, error) {
	var parsed T
	if err == nil && xml.Unmarshal([]byte(text), &parsed) != nil {
		err = cloud.ErrUnreadable
	}
	return parsed, err
}

func (c *connection) capabilities() (capabilitiesXML, error) {
	return parse[capabilitiesXML](c.ConnectGetCapabilities())
}
