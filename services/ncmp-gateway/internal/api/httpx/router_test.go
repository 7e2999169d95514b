package httpx

import (
	"context"
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing"
	"weak"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/ncmp/services/ncmp-gateway/internal/access"
	"example.com/ncmp/services/ncmp-gateway/internal/audit"
)

func TestAContextThatOutlivesItsCallDoesNotHoldTheRequest(t *testing.T) {
	var kept context.Context
	var body weak.Pointer[[1 << 20]byte]
	server := echo.New()
	NewRouter(server, nil, new(access.Sites), promauto.With(nil)).Add("GET /a", Rule{}, func(c echo.Context) error {
		large := new([1 << 20]byte)
		kept, body = c.Request().Context(), weak.Make(large)
		audit.Note(kept, func(line *zerolog.Event) { line.Uint8("first", large[0]) })
		return c.NoContent(http.StatusNoContent)
	})
	answer := httptest.NewRecorder()
	server.ServeHTTP(answer, httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost/a", nil))
	require.Equal(t, http.StatusNoContent, answer.Code)

	runtime.GC()
	assert.True(t, body.Value() == nil, "the body is still in memory")
	runtime.KeepAlive(kept)
}
