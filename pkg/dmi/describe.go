package dmi

import (
	"context"
	"net/http"
	"time"

	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

// descriptionLife is how soon a plugin that was upgraded or rolled back is taken at its new word.
const descriptionLife = 5 * time.Second

// describeTimeout keeps a plugin that hangs from taking the time of the call that follows.
const describeTimeout = 2 * time.Second

type description struct {
	answer *dmiv1.DescribeResponse
	asked  time.Time
}

func (c *grpcClient) Describe(ctx context.Context) (*dmiv1.DescribeResponse, error) {
	if known := c.description.Load(); known != nil && time.Since(known.asked) < descriptionLife {
		return known.answer, nil
	}
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	answer, err := c.plugin.Describe(ctx, &dmiv1.DescribeRequest{})
	if err != nil {
		if AsError(err).Status != http.StatusNotImplemented {
			return nil, err
		}
		answer = &dmiv1.DescribeResponse{}
	}
	c.description.Store(&description{answer, time.Now()})
	return answer, nil
}

func (c *restClient) Describe(context.Context) (*dmiv1.DescribeResponse, error) {
	return &dmiv1.DescribeResponse{}, nil
}
