package planbox

// A Header is a name and a value.
type Header [2]string

// A Response is a server's answer. Header names are in lower case.
type Response struct {
	Status  int
	Headers []Header
	Body    []byte
}

// Fetch makes one request under a `net:` grant. A 404 is not an error.
func Fetch(method, url string, headers []Header, body []byte) (Response, error) {
	var texts []string
	for _, header := range headers {
		texts = append(texts, header[:]...)
	}
	at, _ := lowerTexts(texts)
	response := func(r *reader) Response {
		header := func(r *reader) Header { return Header{r.text(), r.text()} }
		return Response{int(uint16(r.u32())), takeList(r.u32(), r.u32(), 16, header), r.bytes()}
	}
	return try(response, func(out area) { httpFetch(method, url, at, uint32(len(headers)), string(body), out) })
}

//go:wasmimport planbox:plugin/http@1.1.0 fetch
func httpFetch(method, url string, headers, count uint32, body string, out area)
