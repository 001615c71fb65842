// HiveServer2's wire protocol, up to version 10. Only field numbers, types and method names reach the wire;
// everything else here is chosen to suit the C generator. So calls that share a layout share a struct, what
// no client sends is left out (unknown fields are skipped), and a struct comes before its first use.

namespace c_glib Hs

// The generator drops the defaults of enums and checks none of their values: handlers do both.
enum Version { V1 = 0, V6 = 5, V10 = 9 }

enum TypeId {
  BOOLEAN = 0, TINYINT = 1, SMALLINT = 2, INT = 3, BIGINT = 4, FLOAT = 5, DOUBLE = 6, STRING = 7, TIMESTAMP = 8,
  BINARY = 9, ARRAY = 10, MAP = 11, STRUCT = 12, UNION = 13, DECIMAL = 15, VOID = 16, DATE = 17, VARCHAR = 18,
  CHAR = 19, INTERVAL_YEAR_MONTH = 20, INTERVAL_DAY_TIME = 21, TIMESTAMP_LOCAL = 22
}

enum StatusCode { SUCCESS = 0, ERROR = 3 }

enum OperationType {
  STATEMENT = 0, TYPE_INFO = 1, CATALOGS = 2, SCHEMAS = 3, TABLES = 4, TABLE_TYPES = 5, COLUMNS = 6, FUNCTIONS = 7
}

enum OperationState { RUNNING = 1, FINISHED = 2, CANCELLED = 3, FAILED = 5, TIMED_OUT = 8 }

enum Orientation { NEXT = 0, FIRST = 4 }

enum InfoKey {
  SERVER_NAME = 13, DBMS_NAME = 17, DBMS_VERSION = 18, MAX_COLUMN_NAME_LENGTH = 30, MAX_SCHEMA_NAME_LENGTH = 32,
  MAX_TABLE_NAME_LENGTH = 35, KEYWORDS = 10006
}

enum JobStatus { IN_PROGRESS = 0, COMPLETE = 1, NOT_AVAILABLE = 2 }

struct Status {
  1: required StatusCode code
  3: optional string sqlstate
  4: optional i32 error_number
  5: optional string message
}

// Handles

struct HandleId {
  1: required binary guid
  2: required binary secret
}

struct SessionHandle {
  1: required HandleId id
}

struct OperationHandle {
  1: required HandleId id
  2: required OperationType operation_type
  3: required bool has_result_set
}

// The description of a result

union Qualifier {
  1: optional i32 number
}

struct Qualifiers {
  1: required map<string, Qualifier> by_name
}

struct PrimitiveType {
  1: required TypeId id
  2: optional Qualifiers qualifiers
}

// Nested types are sent as primitive entries too.
union TypeEntry {
  1: PrimitiveType primitive
}

struct TypeDescription {
  1: required list<TypeEntry> entries
}

struct ColumnDescription {
  1: required string name
  2: required TypeDescription description
  3: required i32 position
}

struct Schema {
  1: required list<ColumnDescription> columns
}

// Rows. The server writes these through thrift/row_set.c; the generated code reads them.

struct BoolColumn { 1: required list<bool> values, 2: required binary nulls }
struct ByteColumn { 1: required list<i8> values, 2: required binary nulls }
struct ShortColumn { 1: required list<i16> values, 2: required binary nulls }
struct IntColumn { 1: required list<i32> values, 2: required binary nulls }
struct LongColumn { 1: required list<i64> values, 2: required binary nulls }
struct DoubleColumn { 1: required list<double> values, 2: required binary nulls }
struct BytesColumn { 1: required list<binary> values, 2: required binary nulls }

union Column {
  1: BoolColumn bools
  2: ByteColumn bytes
  3: ShortColumn shorts
  4: IntColumn ints
  5: LongColumn longs
  6: DoubleColumn doubles
  7: BytesColumn strings
  8: BytesColumn binaries
}

// Protocol versions before 6 sent rows; the list is still required, and always empty.
struct Row {}

struct RowSet {
  1: required i64 start_row
  2: required list<Row> rows
  3: optional list<Column> columns
}

// Requests and replies that several calls share

struct SessionRequest {
  1: required SessionHandle session
}

struct OperationRequest {
  1: required OperationHandle operation
}

struct StatusReply {
  1: required Status status
}

struct OperationReply {
  1: required Status status
  2: optional OperationHandle operation
}

// Sessions

struct OpenSessionRequest {
  1: required Version version
  2: optional string user
  4: optional map<string, string> configuration
}

struct OpenSessionReply {
  1: required Status status
  2: required Version version
  3: optional SessionHandle session
  4: optional map<string, string> configuration
}

struct InfoRequest {
  1: required SessionHandle session
  2: required InfoKey key
}

union InfoValue {
  1: string text
  6: i64 length
}

struct InfoReply {
  1: required Status status
  2: required InfoValue value
}

// Statements

struct ExecuteRequest {
  1: required SessionHandle session
  // Binary, so that a NUL inside it can be refused with an ordinary error.
  2: required binary statement
  3: optional map<string, string> overlay
  4: optional bool run_async
  5: optional i64 timeout_seconds
}

struct OperationStatusRequest {
  1: required OperationHandle operation
  2: optional bool wants_progress
}

struct Progress {
  1: required list<string> headers
  2: required list<list<string>> rows
  3: required double fraction_done
  4: required JobStatus status
  5: required string footer
  6: required i64 start_millis
}

struct OperationStatusReply {
  1: required Status status
  2: optional OperationState state
  3: optional string sqlstate
  4: optional i32 error_number
  5: optional string message
  7: optional i64 start_millis
  8: optional i64 end_millis
  9: optional bool has_result_set
  10: optional Progress progress
  11: optional i64 modified_rows
}

struct SchemaReply {
  1: required Status status
  2: optional Schema schema
}

struct FetchRequest {
  1: required OperationHandle operation
  2: required Orientation orientation
  3: required i64 max_rows
  4: optional i16 fetch_type // 0 for rows, 1 for the log
}

struct FetchReply {
  1: required Status status
  2: optional bool has_more_rows
  3: optional RowSet row_set
}

struct QueryIdReply {
  1: required string query_id
}

// JDBC's metadata calls. Field 2, the catalog, is ignored.

struct LookupRequest {
  1: required SessionHandle session
  3: optional string schema
  4: optional string name // of a table or a function
  5: optional string column
}

struct CrossReferenceRequest {
  1: required SessionHandle session
  3: optional string parent_schema
  4: optional string parent_name
  6: optional string schema
  7: optional string name
}

struct TablesRequest {
  1: required SessionHandle session
  3: optional string schema
  4: optional string name
  5: optional list<string> table_types
}

service Cli {
  OpenSessionReply OpenSession(1: OpenSessionRequest request)
  StatusReply CloseSession(1: SessionRequest request)
  StatusReply SetClientInfo(1: SessionRequest request)
  InfoReply GetInfo(1: InfoRequest request)

  OperationReply ExecuteStatement(1: ExecuteRequest request)
  OperationStatusReply GetOperationStatus(1: OperationStatusRequest request)
  SchemaReply GetResultSetMetadata(1: OperationRequest request)
  FetchReply FetchResults(1: FetchRequest request)
  QueryIdReply GetQueryId(1: OperationRequest request)
  StatusReply CancelOperation(1: OperationRequest request)
  StatusReply CloseOperation(1: OperationRequest request)

  OperationReply GetTypeInfo(1: SessionRequest request)
  OperationReply GetCatalogs(1: SessionRequest request)
  OperationReply GetTableTypes(1: SessionRequest request)
  OperationReply GetSchemas(1: LookupRequest request)
  OperationReply GetTables(1: TablesRequest request)
  OperationReply GetColumns(1: LookupRequest request)
  OperationReply GetFunctions(1: LookupRequest request)
  OperationReply GetPrimaryKeys(1: LookupRequest request)
  OperationReply GetCrossReference(1: CrossReferenceRequest request)

  // Answered with an error: tokens need Kerberos, and Hive implements neither transfer.
  StatusReply GetDelegationToken(1: SessionRequest request)
  StatusReply CancelDelegationToken(1: SessionRequest request)
  StatusReply RenewDelegationToken(1: SessionRequest request)
  OperationReply UploadData(1: SessionRequest request)
  OperationReply DownloadData(1: SessionRequest request)
}
