package httpx

import (
	"slices"

	"github.com/labstack/echo/v4"

	"example.com/ncmp/pkg/dmi"
)

// unrelayed are about the connection to the plugin, or would let it act on a browser in the gateway's name.
var unrelayed = []string{
	"Connection", "Keep-Alive", "Proxy-Authenticate", "Proxy-Connection", "Te", "Trailer", "Transfer-Encoding", "Upgrade", "Alt-Svc",
	"Set-Cookie", "Clear-Site-Data", "Strict-Transport-Security", "Access-Control-Allow-Origin", "Access-Control-Allow-Credentials",
}

// Relay answers with a plugin's status, headers and body. Headers that the gateway has set stay.
func Relay(c echo.Context, answer dmi.RawAnswer) error {
	header := c.Response().Header()
	for name, values := range answer.Header {
		if header[name] == nil && !slices.Contains(unrelayed, name) {
			header[name] = values
		}
	}
	Sandbox(header)
	if len(answer.Body) == 0 {
		return c.NoContent(answer.Status)
	}
	return SendStatus(c, answer.Status, answer.ContentType, answer.Body)
}
