package kafka

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/IBM/sarama"
)

// An adminClient makes one administrative call at a time, and connects when it has to.
type adminClient struct {
	cluster *Cluster
	busy    chan struct{} // held while admin is in use
	admin   sarama.ClusterAdmin
}

func (c *Cluster) newAdminClient() *adminClient {
	return &adminClient{cluster: c, busy: make(chan struct{}, 1)}
}

// call gives sarama's blocking calls a context. request may outlive it.
func (a *adminClient) call(ctx context.Context, request func(sarama.ClusterAdmin) error) error {
	select {
	case a.busy <- struct{}{}:
	case <-ctx.Done():
		return gaveUp(ctx)
	}
	done := make(chan error, 1)
	go func() {
		err := a.run(request)
		<-a.busy
		done <- err
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return gaveUp(ctx)
	}
}

func gaveUp(ctx context.Context) error {
	return fmt.Errorf("%w: %w", ErrUnreachable, ctx.Err())
}

// run is for the holder of busy.
func (a *adminClient) run(request func(sarama.ClusterAdmin) error) error {
	reused := a.admin != nil
	err := a.attempt(request)
	if reused && errors.Is(err, ErrUnreachable) {
		err = a.attempt(request) // brokers close idle connections
	}
	return err
}

func (a *adminClient) attempt(request func(sarama.ClusterAdmin) error) error {
	if a.admin == nil {
		config := a.cluster.baseConfig()
		config.Net.ReadTimeout = 10 * time.Second
		config.Metadata.RefreshFrequency = 0
		config.Admin.Retry.Max, config.Admin.Timeout = 1, 8*time.Second
		admin, err := sarama.NewClusterAdmin(a.cluster.brokers, config)
		if err != nil {
			return a.cluster.unreachable(err)
		}
		a.admin = admin
	}
	err := request(a.admin)
	if _, refused := errors.AsType[*sarama.TopicError](err); err == nil || refused {
		return err
	}
	_ = a.admin.Close()
	a.admin = nil
	return a.cluster.unreachable(err)
}

func (c *Cluster) unreachable(cause error) error {
	hint := ""
	if c.settings.usesPassword() {
		hint = " (a wrong SASL password can look like this)"
	}
	return fmt.Errorf("%w at %s%s: %w", ErrUnreachable, strings.Join(c.brokers, ","), hint, cause)
}

func (a *adminClient) close() error {
	select {
	case a.busy <- struct{}{}:
		defer func() { <-a.busy }()
	default:
		return nil
	}
	if a.admin == nil {
		return nil
	}
	admin := a.admin
	a.admin = nil
	return admin.Close()
}
