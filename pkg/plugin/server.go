package plugin

import (
	"cmp"
	"context"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"net/http"
	"slices"

	"google.golang.org/grpc/metadata"

	"example.com/ncmp/pkg/dmi"
	dmiv1 "example.com/ncmp/proto/dmi/v1"
)

const pieceBytes = 1 << 20

// server puts a driver behind dmi.v1.Dmi. The REST routes call the same methods.
type server struct {
	dmiv1.UnimplementedDmiServer
	driver   Driver
	settings Settings
	// read and write are the driver's, within the cap on calls.
	read         func(context.Context, Device, Read) (Answer, error)
	write        writeFunc
	writeOptions []string
	async        *asyncReads
	journal      *journal // nil while it is off
	forms        []dmiv1.SubscriptionForm
	watches      *watchList // nil if they cannot be listed
	// called learns of each device that a call names.
	called func(deviceID string)
}

// newServer gives plain calls slots of their own, so that no batch on silent devices holds them up.
func newServer(driver Driver, settings Settings, called func(deviceID string)) *server {
	slots := newCallSlots(settings.MaxCalls)
	s := &server{driver: driver, settings: settings, read: capped(slots, settings, driver.Read), write: capped(slots, settings, driver.Write), called: called}
	if writer, ok := driver.(OptionWriter); ok {
		s.writeOptions = writer.WriteOptions()
	}
	return s
}

// answer checks the caller's login, and turns a failure into what the caller may see.
func answer[T any](ctx context.Context, s *server, serve func() (*T, error)) (*T, error) {
	if s.settings.Username != "" {
		wanted := "Basic " + base64.StdEncoding.EncodeToString([]byte(s.settings.Username+":"+s.settings.Password))
		given := metadata.ValueFromIncomingContext(ctx, "authorization")
		if len(given) != 1 || subtle.ConstantTimeCompare([]byte(given[0]), []byte(wanted)) != 1 {
			return nil, &Error{Status: http.StatusUnauthorized, Message: "the plugin needs its login, which NCMP takes from NCMP_PLUGIN_USERNAME and NCMP_PLUGIN_PASSWORD"}
		}
	}
	response, err := serve()
	if err != nil {
		return nil, shown(ctx, err)
	}
	return response, nil
}

func (s *server) deviceOf(handle *dmiv1.Handle) Device {
	s.called(handle.GetId())
	return Device{handle.GetId(), handle.GetProperties(), handle.GetModuleSetTag()}
}

func readOf(resource *dmiv1.Resource, accept string) (Read, error) {
	read := Read{resource.GetDatastore(), resource.GetIdentifier(), resource.GetOptions(), accept}
	if read.Datastore != Running && read.Datastore != Operational {
		return read, Errorf(http.StatusBadRequest, "there is no datastore %q", read.Datastore)
	}
	return read, nil
}

func (a Answer) message() *dmiv1.Answer {
	return &dmiv1.Answer{ContentType: cmp.Or(a.ContentType, "application/json"), Body: a.Body}
}

func (s *server) Describe(ctx context.Context, _ *dmiv1.DescribeRequest) (*dmiv1.DescribeResponse, error) {
	return answer(ctx, s, func() (*dmiv1.DescribeResponse, error) {
		_, keepsKeys := s.driver.(KeyKeeper)
		_, takesPatches := s.driver.(PatchWriter)
		return &dmiv1.DescribeResponse{
			IdempotentWrites: keepsKeys || s.journal != nil, ReadsInPieces: true, SubscriptionForms: s.forms, WriteOptions: s.writeOptions, YangPatch: takesPatches,
		}, nil
	})
}

func (s *server) Read(ctx context.Context, request *dmiv1.ReadRequest) (*dmiv1.ReadResponse, error) {
	return answer(ctx, s, func() (*dmiv1.ReadResponse, error) {
		read, err := readOf(request.GetResource(), request.GetAccept())
		if err != nil {
			return nil, err
		}
		got, err := s.read(ctx, s.deviceOf(request.GetHandle()), read)
		return &dmiv1.ReadResponse{Answer: got.message()}, err
	})
}

func (s *server) ReadInPieces(request *dmiv1.ReadInPiecesRequest, stream dmiv1.Dmi_ReadInPiecesServer) error {
	whole, err := func() (_ *dmiv1.ReadResponse, err error) {
		defer catchPanic(&err) // the Runtime does so for unary calls alone
		return s.Read(stream.Context(), request.GetRead())
	}()
	if err != nil {
		return shown(stream.Context(), err)
	}
	for body := range slices.Chunk(whole.GetAnswer().GetBody(), pieceBytes) {
		piece := &dmiv1.Answer{ContentType: whole.GetAnswer().GetContentType(), Body: body}
		if err := stream.Send(&dmiv1.ReadInPiecesResponse{Piece: piece}); err != nil {
			return err
		}
	}
	return nil
}

func (s *server) Write(ctx context.Context, request *dmiv1.WriteRequest) (*dmiv1.WriteResponse, error) {
	return answer(ctx, s, func() (*dmiv1.WriteResponse, error) {
		write, err := writeOf(request, s.writeOptions)
		if err != nil {
			return nil, err
		}
		apply := s.write
		if s.journal != nil && write.Key != "" {
			apply = s.journal.once(apply)
		}
		got, err := apply(ctx, s.deviceOf(request.GetHandle()), write)
		response := &dmiv1.WriteResponse{Output: got.Output && write.Operation == Create}
		if len(got.Body) > 0 {
			response.Answer = got.message()
		}
		return response, err
	})
}

func writeOf(request *dmiv1.WriteRequest, honoured []string) (Write, error) {
	write := Write{
		Operation: Operation(dmi.OperationName(cmp.Or(request.GetOperation(), request.GetRestrainedOperation()))),
		Resource:  request.GetResourceIdentifier(), Options: request.GetOptions(),
		DataType: request.GetDataType(), Data: request.GetData(), Accept: request.GetAccept(), Key: request.GetIdempotencyKey(),
	}
	switch {
	case !slices.Contains([]Operation{Create, Update, Patch, Delete}, write.Operation):
		return write, Errorf(http.StatusBadRequest, "the operation is not one of read, create, update, patch and delete")
	case request.GetRestrainedOperation() != dmiv1.WriteOperation_WRITE_OPERATION_UNSPECIFIED && write.Options == "":
		return write, Errorf(http.StatusBadRequest, "the write is restrained, but its options did not arrive")
	}
	return write, checkWriteOptions(write.Options, honoured)
}

func (s *server) StartRead(ctx context.Context, start *dmiv1.StartReadRequest) (*dmiv1.StartReadResponse, error) {
	return answer(ctx, s, func() (*dmiv1.StartReadResponse, error) {
		read, err := readOf(start.GetRead().GetResource(), start.GetRead().GetAccept())
		if err != nil {
			return nil, err
		}
		reads := Reads{Targets: []Target{{s.deviceOf(start.GetRead().GetHandle()), read}}}
		if err := s.async.accept(ctx, reads, singleEvent(start)); !errors.Is(err, ErrNotAsync) {
			return &dmiv1.StartReadResponse{}, err
		}
		response, err := s.Read(ctx, start.GetRead())
		return &dmiv1.StartReadResponse{Answer: response.GetAnswer()}, err
	})
}

func (s *server) StartBatch(ctx context.Context, batch *dmiv1.StartBatchRequest) (*dmiv1.StartBatchResponse, error) {
	return answer(ctx, s, func() (*dmiv1.StartBatchResponse, error) {
		reads, operations := Reads{Batch: true}, []string(nil)
		for _, operation := range batch.GetReads() {
			read, err := readOf(operation.GetResource(), batch.GetAccept())
			if err != nil {
				return nil, err
			}
			for _, handle := range operation.GetHandles() {
				reads.Targets = append(reads.Targets, Target{s.deviceOf(handle), read})
				operations = append(operations, operation.GetOperationId())
			}
		}
		err := s.async.accept(ctx, reads, batchEvent(batch, operations, reads.Targets))
		if errors.Is(err, ErrNotAsync) {
			err = Errorf(http.StatusNotImplemented, "%v", err)
		}
		return &dmiv1.StartBatchResponse{}, err
	})
}

func (s *server) ListModules(ctx context.Context, request *dmiv1.ListModulesRequest) (*dmiv1.ListModulesResponse, error) {
	return answer(ctx, s, func() (*dmiv1.ListModulesResponse, error) {
		modules, err := s.driver.Modules(ctx, s.deviceOf(request.GetHandle()))
		response := &dmiv1.ListModulesResponse{}
		for _, m := range modules {
			response.Modules = append(response.Modules, &dmiv1.Module{Name: m.Name, Revision: m.Revision, Namespace: m.Namespace})
		}
		return response, err
	})
}

func (s *server) GetModuleSources(ctx context.Context, request *dmiv1.GetModuleSourcesRequest) (*dmiv1.GetModuleSourcesResponse, error) {
	return answer(ctx, s, func() (*dmiv1.GetModuleSourcesResponse, error) {
		modules, err := s.driver.Modules(ctx, s.deviceOf(request.GetHandle()))
		if err != nil {
			return nil, err
		}
		texts := map[[2]string]func(context.Context) (string, error){}
		for _, m := range modules {
			texts[[2]string{m.Name, m.Revision}] = m.YANG
		}
		response := &dmiv1.GetModuleSourcesResponse{}
		for _, wanted := range request.GetModules() {
			source := &dmiv1.ModuleSource{Name: wanted.GetName(), Revision: wanted.GetRevision()}
			fetch := texts[[2]string{source.Name, source.Revision}]
			if fetch == nil {
				return nil, Errorf(http.StatusNotFound, "there is no module %s@%s", source.Name, source.Revision)
			}
			if source.Yang, err = fetch(ctx); err != nil {
				return nil, err
			}
			response.Sources = append(response.Sources, source)
		}
		return response, nil
	})
}
