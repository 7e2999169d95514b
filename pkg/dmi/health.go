package dmi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"google.golang.org/grpc/health/grpc_health_v1"
)

// CheckHealth returns nil if the plugin at a URL says that it is up: a REST
// plugin at /actuator/health, and a gRPC plugin through grpc.health.v1.
func (p *Plugins) CheckHealth(ctx context.Context, pluginURL string) error {
	client, err := p.connect(pluginURL)
	if err != nil {
		return err
	}
	return client.(interface{ checkHealth(context.Context) error }).checkHealth(ctx)
}

func (c *restClient) checkHealth(ctx context.Context) error {
	answer, err := c.call(ctx, http.MethodGet, "/actuator/health", "", nil)
	if err != nil {
		return err
	}
	var health struct{ Status string }
	if json.Unmarshal(answer.Body, &health) != nil || health.Status != "UP" {
		return errors.New(`the dmi plugin did not answer {"status":"UP"}`)
	}
	return nil
}

func (c *grpcClient) checkHealth(ctx context.Context) error {
	health, err := grpc_health_v1.NewHealthClient(c.conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{})
	switch {
	case err != nil && AsError(err).Status == http.StatusNotImplemented:
		return nil // it answers, and the health service is optional
	case err != nil:
		return err
	case health.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING:
		return fmt.Errorf("the dmi plugin is %s", health.GetStatus())
	}
	return nil
}
