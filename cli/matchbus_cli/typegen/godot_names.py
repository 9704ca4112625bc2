"""Names that Godot 3 or Godot 4 keeps for itself, and that a game might also want."""

_CLASSES = """
    AStar AStar2D AcceptDialog AnimatedSprite AnimatedTexture Animation AnimationNode
    AnimationPlayer AnimationRootNode AnimationTrackEditPlugin AnimationTree AnimationTreePlayer
    Area Array ArrayMesh AtlasTexture AudioBusLayout AudioEffect AudioServer AudioStream
    AudioStreamGenerator AudioStreamGeneratorPlayback AudioStreamMicrophone AudioStreamPlayback
    AudioStreamPlaybackResampled AudioStreamPlayer AudioStreamPlayer2D AudioStreamPlayer3D
    AudioStreamRandomPitch AudioStreamSample BackBufferCopy BakedLightmap BakedLightmapData
    BaseButton Basis BitMap BitmapFont BoneAttachment BoxContainer BoxShape
    BulletPhysicsDirectBodyState BulletPhysicsDirectSpaceState BulletPhysicsServer Button
    ButtonGroup Callable Camera CameraFeed CameraServer CameraTexture CanvasItem CanvasItemMaterial
    CanvasLayer CanvasModulate CapsuleMesh CapsuleShape CenterContainer CheckBox CheckButton
    ClippedCamera CollisionObject CollisionPolygon CollisionPolygon2D CollisionShape Color Color8
    ColorN ColorPicker ColorPickerButton ColorRect Compositor ConcavePolygonShape
    ConcavePolygonShape2D ConeTwistJoint ConfigFile ConfirmationDialog Container Control
    ConvexPolygonShape ConvexPolygonShape2D Corner Crypto CryptoKey CubeMap CubeMesh Cubemap Curve
    CurveTexture CylinderMesh CylinderShape DampedSpringJoint2D Decal Dictionary DirectionalLight
    Directory DynamicFont DynamicFontData Engine Environment Error Expression ExternalTexture File
    FileDialog FileSystemDock Font FuncRef Geometry GeometryInstance Gradient GradientTexture
    GraphEdit GraphNode GridContainer GridMap GrooveJoint2D HBoxContainer HScrollBar HSeparator
    HSlider HSplitContainer HashingContext HeightMapShape HingeJoint Image ImageTexture
    ImmediateGeometry Input InputDefault InputEvent InputEventAction InputEventGesture
    InputEventJoypadButton InputEventJoypadMotion InputEventKey InputEventMagnifyGesture
    InputEventMouse InputEventMouseButton InputEventMouseMotion InputEventPanGesture
    InputEventScreenDrag InputEventScreenTouch InputEventWithModifiers InputMap InstancePlaceholder
    InterpolatedCamera ItemList JavaClass JavaClassWrapper JavaScript Joint Key KinematicBody
    KinematicCollision KinematicCollision2D Label LargeTexture Light LightOccluder2D LineEdit
    LineShape2D LinkButton Listener Logger MainLoop MarginContainer Marshalls Material MenuButton
    Mesh MeshDataTool MeshInstance MeshInstance2D MeshLibrary MeshTexture MultiMesh
    MultiMeshInstance MultiMeshInstance2D Mutex NativeScript Navigation Navigation2D NavigationMesh
    NavigationMeshInstance NavigationPolygon NavigationPolygonInstance NetworkedMultiplayerENet
    NetworkedMultiplayerPeer NinePatchRect Node NodePath Noise NoiseTexture Object Occluder
    OccluderPolygon2D OmniLight OpenSimplexNoise OptionButton Orientation PHashTranslation
    PackedDataContainer PackedDataContainerRef PackedScene PacketPeer PacketPeerStream Panel
    PanelContainer PanoramaSky ParallaxBackground ParallaxLayer Particles ParticlesMaterial Path
    PathFollow Performance PhysicalBone Physics2DDirectBodyState Physics2DDirectSpaceState
    Physics2DServer Physics2DShapeQueryParameters Physics2DShapeQueryResult
    Physics2DTestMotionResult PhysicsBody PhysicsBody2D PhysicsDirectBodyState
    PhysicsDirectSpaceState PhysicsMaterial PhysicsServer PhysicsShapeQueryParameters
    PhysicsShapeQueryResult PinJoint PinJoint2D Plane PlaneMesh PlaneShape PluginScript PointMesh
    PolygonPathFinder PoolByteArray PoolColorArray PoolIntArray PoolRealArray PoolStringArray
    PoolVector2Array PoolVector3Array Popup PopupDialog PopupMenu PopupPanel Portal PrimitiveMesh
    PrismMesh ProceduralSky ProgressBar ProjectSettings Projection ProximityGroup ProxyTexture
    QuadMesh Quat Quaternion RandomNumberGenerator Range RayCast RayShape RayShape2D Rect2
    RectangleShape2D RefCounted Reference ReferenceRect ReflectionProbe RegEx RegExMatch
    RemoteTransform RemoteTransform2D Resource ResourceFormatLoader ResourceFormatSaver
    ResourceImporter ResourceInteractiveLoader ResourceLoader ResourcePreloader ResourceSaver
    RichTextEffect RichTextLabel RigidBody Room RoomGroup RootMotionView SceneState SceneTree
    SceneTreeTimer Script ScriptCreateDialog ScriptEditor ScrollBar ScrollContainer SegmentShape2D
    Semaphore Separator Shader ShaderMaterial Shape ShortCut Shortcut Side Signal Skeleton Skin
    SkinReference Sky Slider SliderJoint SoftBody Spatial SpatialGizmo SpatialMaterial
    SpatialVelocityTracker SphereMesh SphereShape SpinBox SplitContainer SpotLight SpringArm Sprite
    SpriteBase3D SpriteFrames StaticBody StreamPeer StreamPeerBuffer StreamTexture String StringName
    StyleBox StyleBoxEmpty StyleBoxFlat StyleBoxLine StyleBoxTexture SurfaceTool TabContainer Tabs
    TextEdit TextFile TextLine Texture TextureArray TextureButton TextureLayered TextureProgress
    TextureRect Theme Thread TileData TileMap TileSet Time Timer ToolButton TouchScreenButton
    Transform Translation TranslationServer Tree TreeItem TriangleMesh Tween UndoRedo VBoxContainer
    VScrollBar VSeparator VSlider VSplitContainer Variant Vector2 Vector3 Vector4 VehicleBody
    VehicleWheel VideoPlayer VideoStream VideoStreamTheora VideoStreamWebm Viewport
    ViewportContainer ViewportTexture VisibilityEnabler VisibilityEnabler2D VisibilityNotifier
    VisibilityNotifier2D VisualInstance VisualServer WeakRef WebSocketClient
    WebSocketMultiplayerPeer WebSocketPeer WebSocketServer Window WindowDialog World
    WorldEnvironment X509Certificate YSort
"""
_IN_2D_OR_3D = """
    AnimatedSprite Area Bone BoxShape Camera CapsuleShape CharacterBody CircleShape CollisionObject
    CollisionShape Curve Geometry Joint KinematicBody Label Light Line Listener Marker Node Occluder
    Parallax Particles Path PathFollow Polygon Position RayCast RigidBody Shape Skeleton Sprite
    StaticBody Texture Transform World
"""
_WORDS = """
    and as assert await bool break breakpoint case class class_name const continue do elif else
    enum export extends false float for func if in int is master mastersync match namespace not
    null onready or pass preload puppet puppetsync remote remotesync return self setget signal
    slave static super switch sync tool trait true var void when while yield
    abs acos asin atan atan2 ceil char clamp convert cos cosh decimals ease exp floor fmod hash
    inverse_lerp len lerp lerp_angle load log max min move_toward ord pow print rand_seed randf
    randi randomize range round seed sign sin sinh smoothstep sqrt str tan tanh to_json typeof
    dectime deep_equal fposmod funcref get_stack instance_from_id is_equal_approx is_inf
    is_instance_valid is_nan is_zero_approx nearest_po2 parse_json posmod print_debug print_stack
    printerr printraw prints printt push_error push_warning rand_range range_lerp step_decimals
    stepify type_exists validate_json weakref wrapf wrapi
    AABB INF NAN PI RID TAU TYPE
    call connect disconnect fields free get notification optional reference request script set
    to_data to_string tr unreference
"""

CLASSES = frozenset(_CLASSES.split()) | {
    name + space for name in _IN_2D_OR_3D.split() for space in ("2D", "3D")
}
WORDS = frozenset(_WORDS.split())
"""Keywords, Godot 3's functions, the members of every object, and the generated code's own."""
