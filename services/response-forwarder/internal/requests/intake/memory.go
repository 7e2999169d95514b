package intake

import (
	"context"
	"slices"
	"time"

	"google.golang.org/grpc"

	"example.com/ncmp/internal/budget"
	"example.com/ncmp/internal/problem"
	ncmpv1 "example.com/ncmp/proto/ncmp/v1"
)

// memoryTimeout is below the gateway's timeout for a call, so that the refusal reaches it.
const memoryTimeout = 8 * time.Second

// Service is that of ncmp.v1.Requests, with a Submit that waits for memory before it reads
// its message. An interceptor could not do that, since it runs once the message is decoded.
func Service(memory *budget.Memory) *grpc.ServiceDesc {
	service := ncmpv1.Requests_ServiceDesc
	service.Methods = slices.Clone(service.Methods)
	submit := &service.Methods[slices.IndexFunc(service.Methods, func(m grpc.MethodDesc) bool { return m.MethodName == "Submit" })]
	serve := submit.Handler
	submit.Handler = func(server any, ctx context.Context, decode func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
		buffer := memory.NewBuffer(budget.Owner{})
		defer buffer.Release()
		if buffer.Grow(ctx, budget.AnnouncedCost(ctx), memoryTimeout) != nil {
			return nil, problem.NoMemory()
		}
		return serve(server, ctx, decode, intercept)
	}
	return &service
}
