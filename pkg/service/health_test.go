package service

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/labstack/echo/v4"
	"github.com/stretchr/testify/require"
)

func TestADegradedServiceSaysWhyAndStaysReady(t *testing.T) {
	h := newHealth()
	ask := func() *httptest.ResponseRecorder {
		answer := httptest.NewRecorder()
		require.NoError(t, h.readiness(echo.New().NewContext(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil), answer)))
		return answer
	}
	require.True(t, h.report("database", Degraded(errors.New("no answer"))))
	require.False(t, h.report("database", Degraded(errors.New("no answer"))))
	require.Equal(t, http.StatusOK, ask().Code)
	require.JSONEq(t, `{"status":"UP","components":{"database":{"status":"DOWN","details":{"error":"no answer"}}}}`, ask().Body.String())

	h.report("kafka", errors.New("no topic"))
	require.Equal(t, http.StatusServiceUnavailable, ask().Code)
}
