package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"
	"unicode"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"drover.dev/drover/deploy"
	"drover.dev/drover/internal/cli/explain"
	"drover.dev/drover/internal/model"
	"drover.dev/drover/internal/runtime/archive"
)

// installPatience is how long Drover's own pods get to become ready.
const installPatience = 10 * time.Minute

// hopeless are the reasons for which a container waits until someone changes something.
var hopeless = []string{"InvalidImageName", "ImagePullBackOff", "ErrImageNeverPull", "CreateContainerConfigError", "CrashLoopBackOff"}

// canManageItself refuses what would show only once the servers run.
func (f *clusterFile) canManageItself(image string) error {
	if strings.ContainsFunc(image, unicode.IsSpace) {
		return usageErrorf("--image: %q is not the name of a container image", image)
	} else if !model.Made(f.cluster) {
		return usageErrorf("--image needs a cluster with spec.controlPlane; for any other, use drover install and drover move")
	}
	for _, account := range f.wanted.Accounts {
		if account.Spec.SecretRef == nil {
			return usageErrorf("--image: CloudAccount %s uses this machine's own access, which a pod would not have; give it a secretRef", account.Name)
		}
	}
	return nil
}

// handOver makes the cluster its own management cluster.
func (s *site) handOver(ctx context.Context, image string) error {
	itself, err := s.itself()
	if err == nil {
		err = s.install(ctx, itself, image)
	}
	if err == nil {
		// Once the objects have moved, the cluster has the only copy of its CAs.
		err = s.saveBackup(ctx)
	}
	if err == nil {
		err = s.mover(s.home, itself).run(ctx)
	}
	if err != nil {
		return err
	}
	s.home = itself
	return s.awaitReady(ctx, s.timeout, (*explain.Fleet).Obstacle)
}

func (s *site) saveBackup(ctx context.Context) error {
	objects, err := s.home.gather(ctx, s.file.Namespace)
	if err == nil {
		err = s.home.gatherNeeds(ctx, objects, objects)
	}
	if err != nil {
		return err
	}
	return replaceFile(s.state.path(backupFile), func(out *os.File) error { return archive.WriteBundle(out, nil, *objects) })
}

// install applies what drover install prints, and waits until every replica runs it.
func (s *site) install(ctx context.Context, c *cluster, image string) error {
	s.notef("Installing Drover from %s", image)
	var manifests bytes.Buffer
	if err := deploy.WriteAll(&manifests, deploy.Settings{Namespace: deploy.DefaultNamespace, Image: image}); err != nil {
		return err
	}
	if err := c.applyManifests(ctx, manifests.Bytes()); err != nil {
		return c.explain(err)
	}
	api, err := kubernetes.NewForConfig(c.config)
	if err != nil {
		return err
	}
	began, hopeful := time.Now(), time.Now()
	return poll(ctx, func() (bool, error) {
		ready, trouble, lasting := installed(ctx, api, image)
		if !lasting {
			hopeful = time.Now()
		}
		if !ready && (time.Since(began) > installPatience || time.Since(hopeful) > obstaclePatience) {
			return false, &exitError{ExitUnsettled, errors.New("Drover does not start in the cluster: " + trouble + "; check --image, and that the Nodes can pull it")}
		}
		return ready, nil
	})
}

// installed says whether Drover's Deployment is rolled out, or what it waits for, and whether that is likely to last.
func installed(ctx context.Context, api kubernetes.Interface, image string) (ready bool, trouble string, lasting bool) {
	deployment, err := api.AppsV1().Deployments(deploy.DefaultNamespace).Get(ctx, "drover", metav1.GetOptions{})
	var pods *corev1.PodList
	if err == nil {
		pods, err = api.CoreV1().Pods(deployment.Namespace).List(ctx, metav1.ListOptions{LabelSelector: metav1.FormatLabelSelector(deployment.Spec.Selector)})
	}
	if err != nil {
		return false, err.Error(), false
	}
	status, wanted := deployment.Status, *deployment.Spec.Replicas
	if status.ObservedGeneration >= deployment.Generation && status.Replicas == wanted && status.UpdatedReplicas == wanted && status.AvailableReplicas == wanted {
		return true, "", false
	}
	for _, pod := range pods.Items {
		for _, container := range pod.Status.ContainerStatuses {
			if waiting := container.State.Waiting; waiting != nil && pod.Spec.Containers[0].Image == image && slices.Contains(hopeless, waiting.Reason) {
				return false, fmt.Sprintf("pod %s shows %s: %s", pod.Name, waiting.Reason, waiting.Message), true
			}
		}
	}
	return false, fmt.Sprintf("%d of its %d pods are ready; kubectl -n %s describe pods says why", status.AvailableReplicas, wanted, deployment.Namespace), false
}
