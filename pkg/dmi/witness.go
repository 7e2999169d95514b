package dmi

import (
	"bytes"
	"context"
	"encoding/json"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

type witnessKey struct{}

// WithWitness has each call in the context shown to see: a gRPC method and its
// message, or an HTTP request line and its body. They hold private properties.
func WithWitness(ctx context.Context, see func(call string, body json.RawMessage)) context.Context {
	return context.WithValue(ctx, witnessKey{}, see)
}

func witnessOf(ctx context.Context) func(string, json.RawMessage) {
	see, _ := ctx.Value(witnessKey{}).(func(string, json.RawMessage))
	return see
}

func witnessGRPC(ctx context.Context, method string, request any) {
	if see := witnessOf(ctx); see != nil {
		spaced, _ := protojson.Marshal(request.(proto.Message)) // a message that fails here fails the call too
		var compact bytes.Buffer
		_ = json.Compact(&compact, spaced)
		see(method, compact.Bytes())
	}
}
