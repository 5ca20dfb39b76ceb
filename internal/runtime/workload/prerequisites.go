package workload

import (
	"context"
	"fmt"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	v1 "drover.dev/drover/api/v1"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/model/bootstrap"
	"drover.dev/drover/internal/runtime/kube"
)

// recheckEvery is how often a cluster that lacked nothing is checked again.
const recheckEvery = 10 * time.Minute

// joinConfigMaps are what kubeadm join reads.
var joinConfigMaps = []struct{ namespace, name, key string }{
	{metav1.NamespacePublic, "cluster-info", "kubeconfig"},
	{metav1.NamespaceSystem, "kubeadm-config", "ClusterConfiguration"},
	{metav1.NamespaceSystem, "kubelet-config", "kubelet"},
}

// joinRights are what it must be allowed to do: first anonymously, then with its token.
var joinRights = []struct {
	anonymous bool
	what      string
	access    authorizationv1.ResourceAttributes
}{
	{true, "get ConfigMap kube-public/cluster-info", authorizationv1.ResourceAttributes{Verb: "get", Resource: "configmaps", Namespace: metav1.NamespacePublic, Name: "cluster-info"}},
	{false, "get ConfigMap kube-system/kubeadm-config", authorizationv1.ResourceAttributes{Verb: "get", Resource: "configmaps", Namespace: metav1.NamespaceSystem, Name: "kubeadm-config"}},
	{false, "get ConfigMap kube-system/kubelet-config", authorizationv1.ResourceAttributes{Verb: "get", Resource: "configmaps", Namespace: metav1.NamespaceSystem, Name: "kubelet-config"}},
	{false, "get nodes", authorizationv1.ResourceAttributes{Verb: "get", Resource: "nodes"}},
	{false, "request certificates (ClusterRole system:node-bootstrapper)", authorizationv1.ResourceAttributes{Verb: "create", Group: "certificates.k8s.io", Resource: "certificatesigningrequests"}},
	{false, "have them approved (ClusterRole system:certificates.k8s.io:certificatesigningrequests:nodeclient)",
		authorizationv1.ResourceAttributes{Verb: "create", Group: "certificates.k8s.io", Resource: "certificatesigningrequests", Subresource: "nodeclient"}},
}

// followPrerequisites keeps the verdict on joining current. It never affects the link.
func (c *connection) followPrerequisites(ctx context.Context, client kubernetes.Interface) {
	for wait := time.Duration(0); kube.Wait(ctx, c.cluster.clusters.clock, wait, nil); {
		missing, err := missingPrerequisites(ctx, client)
		verdict := model.True(v1.ReasonAsExpected, "")
		switch wait = surveyEvery; {
		case err != nil:
			// Silence gives no verdict: the probes report it.
			if verdict = CauseOf(err).Unknown(); verdict.None() {
				continue
			}
		case len(missing) > 0:
			verdict = model.False(v1.ReasonPrerequisitesMissing, "kubeadm join will fail until these are added: "+strings.Join(missing, "; "))
		default:
			wait = recheckEvery
		}
		c.cluster.change(func() { c.facts.Joinable = verdict })
	}
}

func missingPrerequisites(ctx context.Context, client kubernetes.Interface) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, listTimeout)
	defer cancel()
	var missing []string
	for _, wanted := range joinConfigMaps {
		found, err := client.CoreV1().ConfigMaps(wanted.namespace).Get(ctx, wanted.name, metav1.GetOptions{})
		if err != nil && !apierrors.IsNotFound(err) {
			return nil, err
		}
		if err != nil || found.Data[wanted.key] == "" {
			missing = append(missing, fmt.Sprintf("ConfigMap %s/%s with key %s", wanted.namespace, wanted.name, wanted.key))
		}
	}
	for _, right := range joinRights {
		who, question := "group "+bootstrap.NodeGroup, authorizationv1.SubjectAccessReviewSpec{
			ResourceAttributes: &right.access, Groups: []string{bootstrap.NodeGroup, "system:bootstrappers", "system:authenticated"},
		}
		if right.anonymous {
			who, question.User, question.Groups = "user system:anonymous", "system:anonymous", []string{"system:unauthenticated"}
		}
		answer, err := client.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: question}, metav1.CreateOptions{})
		if err != nil {
			return nil, err
		}
		if !answer.Status.Allowed {
			missing = append(missing, fmt.Sprintf("the right of %s to %s", who, right.what))
		}
	}
	return missing, nil
}
