package service

import (
	"context"
	"encoding/json"
	"path"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
)

const clientMetadata = "x-ncmp-client-bin"

// Client is on whose behalf a call between services is made. The gateway has
// authenticated it. Nil, as without authentication or for a Kafka record, has no limits.
type Client struct {
	ID    string `json:"id"`
	Admin bool   `json:"admin,omitempty"`
	// Topics are patterns of where it may have records sent. Nil allows all.
	Topics []string `json:"topics"`
}

type clientKey struct{}

// WithClient returns a context whose calls to NCMP's own services are made for a client.
func WithClient(ctx context.Context, c *Client) context.Context {
	return context.WithValue(ctx, clientKey{}, c)
}

// ClientOf may return nil.
func ClientOf(ctx context.Context) *Client {
	c, _ := ctx.Value(clientKey{}).(*Client)
	return c
}

// Name is the owner of what the client creates.
func (c *Client) Name() string {
	if c == nil {
		return ""
	}
	return c.ID
}

// Sees tells whether the client may see and change what an owner has created.
func (c *Client) Sees(owner string) bool {
	return c == nil || c.Admin || c.ID == owner
}

// OnlyOwner is the owner to filter a list by, or "" for a client that sees all.
func (c *Client) OnlyOwner() string {
	if c == nil || c.Admin {
		return ""
	}
	return c.ID
}

// CheckTopic returns a refusal unless the client may have records sent to a topic. No topic at all is fine.
func (c *Client) CheckTopic(topic string) error {
	if c == nil || c.Topics == nil || topic == "" || slices.ContainsFunc(c.Topics, func(pattern string) bool {
		matches, _ := path.Match(pattern, topic) // a bad pattern matches nothing
		return matches
	}) {
		return nil
	}
	return Refuse(codes.PermissionDenied, "The topic is not allowed", c.ID+" may use only these: ["+strings.Join(c.Topics, ", ")+"].")
}

func passClient(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, options ...grpc.CallOption) error {
	return invoke(sendClient(ctx), method, request, reply, conn, options...)
}

func passClientInStream(ctx context.Context, desc *grpc.StreamDesc, conn *grpc.ClientConn, method string, open grpc.Streamer, options ...grpc.CallOption) (grpc.ClientStream, error) {
	return open(sendClient(ctx), desc, conn, method, options...)
}

func sendClient(ctx context.Context) context.Context {
	if c := ClientOf(ctx); c != nil {
		encoded, _ := json.Marshal(c) // strings always encode
		ctx = metadata.AppendToOutgoingContext(ctx, clientMetadata, string(encoded))
	}
	return ctx
}

func receiveClient(ctx context.Context) (context.Context, error) {
	if given := metadata.ValueFromIncomingContext(ctx, clientMetadata); len(given) > 0 {
		c := &Client{}
		if json.Unmarshal([]byte(given[0]), c) != nil || c.ID == "" {
			return ctx, Refuse(codes.InvalidArgument, "Invalid request", "Its client cannot be read.")
		}
		ctx = WithClient(ctx, c)
	}
	return ctx, nil
}
