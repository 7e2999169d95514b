package intake

import (
	"context"
	"errors"
	"time"

	"github.com/rs/zerolog"

	"example.com/ncmp/internal/problem"
	"example.com/ncmp/pkg/kafka"
)

// clientTopic describes the topic for a request's results, or refuses it.
func (in *Intake) clientTopic(ctx context.Context, name string, create bool) (kafka.TopicInfo, error) {
	if name == "" {
		// Kept results are stored in line up to the size that Kafka takes by default.
		return kafka.TopicInfo{MaxRecordBytes: 1 << 20}, nil
	}
	if err := problem.CheckTopic(in.Topics, name); err != nil {
		return kafka.TopicInfo{}, err
	}
	// During a broker outage the ledger holds requests for the topics that it has seen.
	known, seen := in.Catalog.LastKnown(name)
	timeout := 5 * time.Second
	if seen {
		timeout = 500 * time.Millisecond
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()

	info, err := in.Catalog.Describe(ctx, name)
	if errors.Is(err, kafka.ErrUnknownTopic) && create {
		if _, err = in.Catalog.Ensure(ctx, kafka.TopicSpec{Name: name}); err == nil {
			info, err = in.Catalog.Describe(ctx, name)
		}
	}
	switch {
	case err == nil:
		return info, nil
	case !errors.Is(err, kafka.ErrUnreachable):
		return info, problem.Invalid("Topic name "+name+" is invalid", "%v", err)
	case seen:
		return known, nil
	default:
		zerolog.Ctx(ctx).Warn().Err(err).Msg("cannot check the client's topic")
		return info, problem.Unavailable("Kafka is unavailable", "The topic cannot be checked, so the request was not accepted.")
	}
}
