package lab

import (
	"context"
	"net"
	"path"
	"strconv"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
)

func (c *ControlPlane) connectToEtcd() (*clientv3.Client, error) {
	dial := func(ctx context.Context, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", c.path("etcd:2379"))
	}
	return clientv3.New(clientv3.Config{Endpoints: []string{"unix://etcd:2379"}, DialOptions: []grpc.DialOption{grpc.WithContextDialer(dial)}, Logger: zap.NewNop()})
}

// Versions returns the resourceVersion of each object of a namespace, by resource and then by name, at one moment.
// A resource is spelt as "secrets" or "drover.dev/machines". It asks etcd, as the API server would decode every object.
func (c *ControlPlane) Versions(ctx context.Context, namespace string, resources ...string) (map[string]map[string]string, error) {
	var reads []clientv3.Op
	for _, resource := range resources {
		reads = append(reads, clientv3.OpGet(path.Join("/registry", resource, namespace)+"/", clientv3.WithPrefix(), clientv3.WithKeysOnly()))
	}
	reply, err := c.etcd.Txn(ctx).Then(reads...).Commit()
	if err != nil {
		return nil, err
	}
	versions := map[string]map[string]string{}
	for i, resource := range resources {
		versions[resource] = map[string]string{}
		for _, stored := range reply.Responses[i].GetResponseRange().GetKvs() {
			versions[resource][path.Base(string(stored.Key))] = strconv.FormatInt(stored.ModRevision, 10)
		}
	}
	return versions, nil
}
