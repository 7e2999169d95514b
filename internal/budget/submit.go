package budget

import (
	"context"
	"strconv"

	"google.golang.org/grpc/metadata"
)

const (
	bytesMetadata, targetsMetadata = "x-ncmp-submit-bytes", "x-ncmp-submit-targets"
	// A service has a request encoded, decoded, and in rows or on its way out.
	submitCopies = 4
	// targetBytes is the structures of one target, with its handle.
	targetBytes = 700
)

// SubmitCost is the memory that a gateway or a forwarder needs to accept a request of some size.
func SubmitCost(bytes, targets int) int64 {
	return submitCopies*int64(bytes) + targetBytes*int64(targets)
}

// AnnounceSubmit tells the forwarder a request's size, so that it can wait for memory before it reads the request.
func AnnounceSubmit(ctx context.Context, bytes, targets int) context.Context {
	return metadata.AppendToOutgoingContext(ctx, bytesMetadata, strconv.Itoa(bytes), targetsMetadata, strconv.Itoa(targets))
}

// AnnouncedCost is the SubmitCost of an incoming call, or 0 if its caller did not say.
func AnnouncedCost(ctx context.Context) int64 {
	number := func(name string) (n int) {
		for _, text := range metadata.ValueFromIncomingContext(ctx, name) {
			n, _ = strconv.Atoi(text)
		}
		return n
	}
	return SubmitCost(number(bytesMetadata), number(targetsMetadata))
}
