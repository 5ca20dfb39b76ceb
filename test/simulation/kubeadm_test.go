package simulation

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/hex"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"regexp"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	bootstrapapi "k8s.io/cluster-bootstrap/token/api"
	"k8s.io/cluster-bootstrap/token/jws"

	"drover.dev/drover/internal/cloud/simcore"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/pki"
	"drover.dev/drover/test/lab"
)

// phase is how far kubeadm has come on a member's server. An init has no learner, and takes the steps from booted
// to voting at once.
type phase int

const (
	booted phase = iota
	// checked has its certificates, and has found every member healthy.
	checked
	added
	started
	voting
	finished
)

// kubeadm is its run on one member's server, as the user data describes it.
type kubeadm struct {
	init           bool
	version        string
	certificateKey []byte

	phase  phase
	next   time.Time
	member *member
	// begun is true once the server has booted. ended is true if kubeadm has died, as nothing runs it again.
	begun, ended bool
}

var certificateKey = regexp.MustCompile(`certificateKey: "?([0-9a-f]{64})`)

// readKubeadm returns nil for a worker.
func readKubeadm(files map[string]string, version string) *kubeadm {
	config := files["/etc/drover/kubeadm.yaml"]
	found := certificateKey.FindStringSubmatch(config)
	if found == nil {
		return nil
	}
	key, _ := hex.DecodeString(found[1]) // The pattern admits only hex.
	return &kubeadm{init: strings.Contains(config, "kind: InitConfiguration"), version: version, certificateKey: key}
}

// playKubeadm takes a member's server one step on.
func (w *world) playKubeadm(server simcore.Server) {
	h, p := w.hosts[server.ID], w.plane
	k := h.kubeadm
	switch awake := h.awake(server); {
	case k.ended || k.phase == finished || server.Image == lab.BrokenImage:
		return
	case !server.Running(time.Now()) || time.Now().Before(h.rebootsUntil):
		k.ended = k.begun
		return
	case !awake || time.Now().Before(k.next):
		return
	}
	if k.begun = true; p.doom != nil && p.doom.phase == k.phase {
		w.note("fault", "kubeadm dies on %s in phase %d; the server hangs: %t", server.Name, k.phase, p.doom.hangs)
		if k.ended, h.harmed = true, true; p.doom.hangs {
			h.hung, h.ailment = true, corev1.ConditionUnknown
		}
		p.doom = nil
		return
	}
	step := w.stepJoin
	if k.init {
		step = w.stepInit
	}
	if err := step(server, k); err != nil {
		// The script tries again, from the top if etcd has no entry for it yet.
		w.note("kubeadm", "waits on %s: %v", server.Name, err)
		if k.next = time.Now().Add(10 * time.Second); k.member == nil {
			k.phase = booted
		}
	}
	w.playEtcd()
}

func (w *world) stepInit(server simcore.Server, k *kubeadm) error {
	p := w.plane
	if k.phase == booted && w.unseen(w.hosts[server.ID]) && p.answered {
		return errors.New("its create was given up, and the endpoint leads to another cluster")
	} else if k.phase == booted {
		for _, object := range w.cluster.everything() {
			w.cluster.commit("kubeadm", object, nil)
		}
		p.births++
		p.raft, p.roots, p.configuration = raft{lastID: p.lastID}, newRoots(p.births), ""
		k.member, k.phase = p.add(server), voting
		k.member.name, k.member.voted = server.Name, time.Now()
		w.note("kubeadm", "INITS a cluster on %s", server.Name)
		return nil
	}
	if !p.answers {
		return errNoLeader
	}
	p.configuration, p.published = "kubernetesVersion: "+k.version, time.Now()
	const owner = "bootstrap-token-owner0"
	id, secret, _ := strings.Cut(w.hosts[server.ID].token, ".")
	sealed, err := p.roots.Seal(k.certificateKey)
	for _, made := range []*corev1.Secret{
		{ObjectMeta: metav1.ObjectMeta{Name: owner}},
		{ObjectMeta: metav1.ObjectMeta{Name: pki.SealedSecret, OwnerReferences: []metav1.OwnerReference{{Kind: kindSecret, Name: owner}}}, Data: sealed},
		{ObjectMeta: metav1.ObjectMeta{Name: bootstrapapi.BootstrapTokenSecretPrefix + id}, Data: map[string][]byte{
			bootstrapapi.BootstrapTokenIDKey: []byte(id), bootstrapapi.BootstrapTokenSecretKey: []byte(secret),
			bootstrapapi.BootstrapTokenExpirationKey: []byte(model.Timestamp(time.Now().Add(2 * time.Hour))),
		}},
	} {
		_, _ = w.cluster.create("kubeadm", made) // The cluster is new.
	}
	w.register(server, k)
	return err
}

func (w *world) register(server simcore.Server, k *kubeadm) {
	w.join(server, []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: *model.Time(time.Now())}})
	if k.phase == voting {
		k.phase = finished
	}
}

func (w *world) stepJoin(server simcore.Server, k *kubeadm) (err error) {
	p := w.plane
	if !p.answers {
		return errNoLeader
	}
	if k.member != nil && p.byID(k.member.id) == nil {
		k.ended = true
		return nil
	}
	switch k.phase {
	case booted:
		err = w.preflight(server, k)
	case checked:
		if k.member, err = p.addLearner(server); err == nil {
			w.note("kubeadm", "ADDS a learner for %s (%s)", server.Name, server.Address)
			w.judgeLearner(server, k)
		}
	case added:
		if k.member.name = server.Name; p.nodeFirst {
			w.register(server, k)
		}
	case started:
		if !k.member.up {
			return errNoAnswer
		}
		w.note("kubeadm", "PROMOTES %s", server.Name)
		k.member.voted, k.next = time.Now(), time.Now().Add(p.nodeLag)
	default:
		w.register(server, k)
		return nil
	}
	if err == nil {
		k.phase++
	}
	return err
}

// preflight is discovery, download-certs and check-etcd.
func (w *world) preflight(server simcore.Server, k *kubeadm) error {
	sealed := named[*corev1.Secret](w.cluster.objects, pki.SealedSecret)
	switch {
	case !w.accepts(w.hosts[server.ID].token) || sealed == nil:
		return fmt.Errorf("its token or Secret %s is missing", pki.SealedSecret)
	case w.plane.live() < w.plane.voters():
		return errUnhealthy
	}
	roots, err := pki.Open(sealed.Data, k.certificateKey)
	if err == nil && !bytes.Equal(roots.Cluster.Private, w.plane.roots.Cluster.Private) {
		w.violate("P9", "server %s was given the roots of another cluster", server.Name)
	}
	if !strings.Contains(w.plane.configuration, "kubernetesVersion: "+k.version) && err == nil {
		w.violate("P9", "server %s has kubeadm %s, and would join by another version's configuration", server.Name, k.version)
	}
	return err
}

// serviceAccountKeys reach no user data, so they need not repeat from run to run.
var serviceAccountKeys = func() pki.Pair {
	key, _ := ecdsa.GenerateKey(elliptic.P256(), rand.Reader) // None of these fails for this curve.
	public, _ := x509.MarshalPKIXPublicKey(key.Public())
	private, _ := x509.MarshalPKCS8PrivateKey(key)
	return pki.Pair{Public: encodePEM("PUBLIC KEY", public), Private: encodePEM("PRIVATE KEY", private)}
}()

func encodePEM(kind string, der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
}

// newCA returns the same CA for the same number, as its hash is in the user data that orders a run's creates.
func newCA(number int) pki.Pair {
	key := ed25519.NewKeyFromSeed(bytes.Repeat([]byte{byte(number)}, ed25519.SeedSize))
	template := &x509.Certificate{SerialNumber: big.NewInt(1), IsCA: true, BasicConstraintsValid: true}
	public, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		panic(err)
	}
	private, _ := x509.MarshalPKCS8PrivateKey(key) // It knows this kind of key.
	return pki.Pair{Public: encodePEM("CERTIFICATE", public), Private: encodePEM("PRIVATE KEY", private)}
}

func newRoots(birth int) pki.Roots {
	return pki.Roots{Cluster: newCA(3 * birth), Etcd: newCA(3*birth + 1), FrontProxy: newCA(3*birth + 2), ServiceAccount: serviceAccountKeys}
}

// answerConfigMap serves those that kubeadm init makes.
func (w *world) answerConfigMap(method, name string, body []byte) (runtime.Object, error) {
	p, found := w.plane, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name, CreationTimestamp: *model.Time(w.plane.published)}}
	switch {
	case p.configuration == "":
		return nil, apierrors.NewNotFound(resourceOf(found), name)
	case method == http.MethodPut:
		_, _, err := protobuf.Serializer.Decode(body, nil, found)
		p.configuration = found.Data["ClusterConfiguration"]
		return found, err
	case name != bootstrapapi.ConfigMapClusterInfo:
		found.Data = map[string]string{"ClusterConfiguration": p.configuration, "kubelet": "{}"}
		return found, nil
	}
	published := string(lab.Kubeconfig(&rest.Config{Host: clusterURL, TLSClientConfig: rest.TLSClientConfig{CAData: p.roots.Cluster.Public}}))
	found.Data = map[string]string{bootstrapapi.KubeConfigKey: published}
	for _, token := range all[*corev1.Secret](w.cluster.objects) {
		if id := string(token.Data[bootstrapapi.BootstrapTokenIDKey]); id != "" {
			signature, err := jws.ComputeDetachedSignature(published, id, string(token.Data[bootstrapapi.BootstrapTokenSecretKey]))
			if found.Data[bootstrapapi.JWSSignatureKeyPrefix+id] = signature; err != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

// mirrorPods are those of the members' components.
func (w *world) mirrorPods() *corev1.PodList {
	list := &corev1.PodList{}
	for _, m := range w.plane.members {
		if node := named[*corev1.Node](w.cluster.objects, m.name); node != nil {
			ready := corev1.PodCondition{Type: corev1.PodReady, Status: corev1.ConditionFalse}
			if m.votes() && model.NodeReady(node) {
				ready.Status = corev1.ConditionTrue
			}
			for _, component := range []string{"kube-apiserver", "kube-controller-manager", "kube-scheduler"} {
				list.Items = append(list.Items, corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: component + "-" + m.name}, Status: corev1.PodStatus{Conditions: []corev1.PodCondition{ready}}})
			}
		}
	}
	return list
}

// apiVersion is that of the oldest API server.
func (w *world) apiVersion() string {
	if w.plane == nil {
		return firstVersion
	}
	var oldest string
	for _, m := range w.plane.members {
		if version := w.hosts[m.serverID].kubeadm.version; m.votes() && (w.plane.answered || !w.hosts[m.serverID].deleted) && (oldest == "" || version < oldest) {
			oldest = version
		}
	}
	return oldest
}
