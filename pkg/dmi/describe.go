package dmi

import (
	"context"
	"encoding/json"
	"net/http"
	"time"

	"example.com/ncmp/pkg/dmi/restapi"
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

// describeWrites takes any answer but a description as an empty one, since ONAP's API has no such route.
func (c *restClient) describeWrites(ctx context.Context) (*dmiv1.DescribeResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, describeTimeout)
	defer cancel()
	answer, err := c.call(ctx, http.MethodGet, restapi.DescriptionPath, "", nil)
	if err != nil {
		if failure := AsError(err); failure.Kind != Refused || failure.Status == http.StatusUnauthorized {
			return nil, err
		}
	}
	var described restapi.Description
	_ = json.Unmarshal(answer.Body, &described)
	return &dmiv1.DescribeResponse{WriteOptions: described.WriteOptions, YangPatch: described.YANGPatch}, nil
}

// TakesYANGPatch asks a plugin whether it applies one whole or not at all.
func (p *Plugins) TakesYANGPatch(ctx context.Context, pluginURL string) (bool, error) {
	client, err := p.connect(pluginURL)
	if err != nil {
		return false, err
	}
	describe := client.Describe
	if rest, ok := client.(*restClient); ok {
		describe = rest.describeWrites
	}
	able, err := describe(ctx)
	return able.GetYangPatch(), err
}
