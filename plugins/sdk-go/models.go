package planbox

import "encoding/json"

// AgentOptions are all optional. With nil Tools, the agent has every tool.
type AgentOptions struct {
	Tier             string   `json:"tier,omitempty"`
	Tools            []string `json:"tools,omitzero"`
	MaxTurns         int      `json:"max_turns,omitempty"`
	MaxContextTokens int      `json:"max_context_tokens,omitempty"`
	ReplySchema      any      `json:"reply_schema,omitempty"`
}

// Usage has the tokens and the cost. What the back end does not give is nil.
type Usage struct {
	InputTokens       *uint64  `json:"input_tokens"`
	OutputTokens      *uint64  `json:"output_tokens"`
	PeakContextTokens *uint64  `json:"peak_context_tokens"`
	CostUSD           *float64 `json:"cost_usd"`
}

// RunAgent runs a fresh agent until it is done, and gives its last word.
func RunAgent(prompt string, options AgentOptions) (string, Usage, error) {
	both := func(r *reader) [2]string { return [2]string{r.text(), r.text()} }
	reply, err := tryWith(both, options, func(options string, out area) { agentRun(valid(prompt), options, out) })
	usage, err := decode[Usage](reply[1], err)
	return reply[0], usage, err
}

// A Description is of a tier. ReadOnlyPaths cannot be written there, whatever is granted.
type Description struct {
	Backend, Model string
	ReadOnlyPaths  []string `json:"read_only_paths"`
}

// DescribeTier gives what a tier's name resolves to.
func DescribeTier(name string) (Description, error) {
	return decode[Description](try((*reader).text, func(out area) { agentDescribe(name, out) }))
}

// ConversationOptions are all optional.
type ConversationOptions struct {
	Tier   string `json:"tier,omitempty"`
	System string `json:"system"`
	Tools  []Tool `json:"tools,omitempty"`
}

// A Tool is one that a model may call.
type Tool struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	InputSchema any    `json:"input_schema"`
}

// A Turn is the model's. It has finished when there are no tool calls.
type Turn struct {
	Text      string
	ToolCalls []ToolCall `json:"tool_calls"`
	Usage     Usage
}

// A ToolCall is what a model asks of a [Tool].
type ToolCall struct {
	ID, Name string
	Input    json.RawMessage
}

// A ToolResult answers a [ToolCall].
type ToolResult struct {
	ID      string `json:"id"`
	Content string `json:"content"`
	IsError bool   `json:"is_error"`
}

// A Conversation is for plugins that bring their own tool loop. The host keeps its history.
type Conversation struct{ handle uint32 }

// NewConversation opens one, which lasts until it is closed or the call ends.
func NewConversation(options ConversationOptions) (Conversation, error) {
	text, err := encode(options)
	if err != nil {
		return Conversation{}, err
	}
	return Conversation{modelOpen(text)}, nil
}

// Close gives its handle back, since a call may hold only so many. It must not be used again.
func (c Conversation) Close() { modelClose(c.handle) }

// Say sends the user's text.
func (c Conversation) Say(text string) (Turn, error) { return c.send("text", text) }

// Answer answers every tool call of the last turn.
func (c Conversation) Answer(results ...ToolResult) (Turn, error) {
	return c.send("tool_results", results)
}

func (c Conversation) send(key string, value any) (Turn, error) {
	send := func(turn string, out area) { modelSend(c.handle, turn, out) }
	return decode[Turn](tryWith((*reader).text, map[string]any{key: value}, send))
}

// An MCPTool is a [Tool] that a server offers.
type MCPTool struct {
	Server string `json:"server"`
	Tool
}

// MCPTools lists the tools that `mcp:` grants give.
func MCPTools() ([]MCPTool, error) { return decode[[]MCPTool](try((*reader).text, mcpTools)) }

// An MCPAnswer is a tool's.
type MCPAnswer struct {
	Text       string
	Structured json.RawMessage
	IsError    bool `json:"is_error"`
}

// CallMCP calls a server's tool, with arguments that become a JSON object, or nil for none.
func CallMCP(server, tool string, arguments any) (MCPAnswer, error) {
	if arguments == nil {
		arguments = struct{}{}
	}
	call := func(arguments string, out area) { mcpCall(server, tool, arguments, out) }
	return decode[MCPAnswer](tryWith((*reader).text, arguments, call))
}

//go:wasmimport planbox:plugin/agent@1.1.0 run
func agentRun(prompt, options string, out area)

//go:wasmimport planbox:plugin/agent@1.1.0 describe
func agentDescribe(tier string, out area)

//go:wasmimport planbox:plugin/model@1.1.0 [constructor]conversation
func modelOpen(options string) uint32

//go:wasmimport planbox:plugin/model@1.1.0 [method]conversation.send
func modelSend(handle uint32, turn string, out area)

//go:wasmimport planbox:plugin/model@1.1.0 [resource-drop]conversation
func modelClose(handle uint32)

//go:wasmimport planbox:plugin/mcp@1.1.0 tools
func mcpTools(out area)

//go:wasmimport planbox:plugin/mcp@1.1.0 call
func mcpCall(server, tool, arguments string, out area)
