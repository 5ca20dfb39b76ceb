package simulation

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/cloud/metal3/metal3sim"
	"drover.dev/drover/internal/cloud/simcore"
)

var metal3 = provider{
	name: v1.ProviderMetal3, api: newRack, secret: tokenSecret, types: []string{"small", "large"}, zones: []string{"rack-1", "rack-2"},
	image: "https://images.invalid/node.qcow2", metal3: &v1.Metal3Instance{ImageChecksum: "abc"},
}

// newRack puts the stand-in for Metal3's operator before hosts in memory. It steps only when it is called, so a run repeats.
func newRack(core *simcore.Cloud) http.Handler {
	config := &rest.Config{Host: cloudURL, QPS: -1, Transport: &rack{objects: map[string][]byte{}}}
	operator := &metal3sim.Operator{Cloud: core, Client: kubernetes.NewForConfigOrDie(config), Namespace: namespace}
	front, err := operator.Front(config)
	for i := range 16 {
		labels := map[string]string{v1.LabelHostType: []string{"small", "large"}[i%2], corev1.LabelTopologyZone: fmt.Sprint("rack-", 1+i/2%2)}
		err = cmp.Or(err, operator.Add(context.Background(), fmt.Sprintf("host-%02d", i), labels))
	}
	if err != nil {
		panic(err)
	}
	return front
}

// rack is the API server of the hosts and their Secrets. It keeps them as JSON, by path. Its watches end at once.
type rack struct {
	objects map[string][]byte
	version int
}

func (r *rack) RoundTrip(request *http.Request) (*http.Response, error) {
	_, body := received(request)
	answer, err := r.answer(request.Method, request.URL, body)
	status := http.StatusOK
	if refusal, refused := errors.AsType[*apierrors.StatusError](err); refused {
		status = int(refusal.ErrStatus.Code)
		answer, err = json.Marshal(refusal.ErrStatus)
	}
	return respond("application/json", status, io.NopCloser(bytes.NewReader(answer))), err
}

func metadataOf(encoded []byte) metav1.ObjectMeta {
	var object metav1.PartialObjectMetadata
	_ = json.Unmarshal(encoded, &object) // A request without a body has none.
	return object.ObjectMeta
}

func (r *rack) answer(method string, to *url.URL, body []byte) ([]byte, error) {
	key, sent, resource := strings.TrimSuffix(to.Path, "/status"), metadataOf(body), schema.GroupResource{Resource: "objects"}
	if method == http.MethodPost {
		key += "/" + sent.Name
	}
	switch stored := r.objects[key]; {
	case to.Query().Has("watch"):
		return nil, nil
	case path.Base(key) == "baremetalhosts":
		var items [][]byte
		for _, name := range slices.Sorted(maps.Keys(r.objects)) {
			if path.Dir(name) == key {
				items = append(items, r.objects[name])
			}
		}
		return fmt.Appendf(nil, `{"metadata":{"resourceVersion":"%d"},"items":[%s]}`, r.version, bytes.Join(items, []byte(","))), nil
	case method == http.MethodPost && stored != nil:
		return nil, apierrors.NewAlreadyExists(resource, sent.Name)
	case method == http.MethodPost:
		return r.store(key, body, fmt.Appendf(nil, `{"metadata":{"uid":"rack-%d","generation":1}}`, r.version))
	case stored == nil:
		return nil, apierrors.NewNotFound(resource, path.Base(key))
	case method == http.MethodDelete:
		delete(r.objects, key)
		return stored, nil
	case method == http.MethodGet:
		return stored, nil
	case sent.ResourceVersion != "" && sent.ResourceVersion != metadataOf(stored).ResourceVersion:
		return nil, apierrors.NewConflict(resource, path.Base(key), errors.New("the object has been modified"))
	default:
		return r.store(key, stored, body)
	}
}

// store keeps a patched object under the next version, and counts a changed spec as a generation.
func (r *rack) store(key string, object, patch []byte) ([]byte, error) {
	patched, err := jsonpatch.MergePatch(object, patch)
	var before, after struct{ Spec map[string]json.RawMessage }
	if err = errors.Join(err, json.Unmarshal(object, &before), json.Unmarshal(patched, &after)); err != nil {
		return nil, err
	}
	generation := metadataOf(patched).Generation
	if !maps.EqualFunc(before.Spec, after.Spec, func(a, b json.RawMessage) bool { return jsonpatch.Equal(a, b) }) {
		generation++
	}
	r.version++
	r.objects[key], err = jsonpatch.MergePatch(patched, fmt.Appendf(nil, `{"metadata":{"resourceVersion":"%d","generation":%d}}`, r.version, generation))
	return r.objects[key], err
}

func TestHostsAreClaimedRolledAndWiped(t *testing.T) {
	scenario(t, metal3, func(w *world) {
		w.applyWeb(2)
		w.converge()
		edit(w, "web", upgradePool)
		w.pass(time.Minute)
		w.converge()
		w.expectServers(2, 4)
	})
}
